import { iso } from "../../core/time.js";
import { type EntityMark, type Link, type LinkEnd, nameOfEnd, type RiskPattern, type Stored } from "./store.js";

// The flat forms that are exported, imported and listed. Each fits a table's row.

/** Reads `type:id`. */
export function endNamed(name: string): LinkEnd | undefined {
  const [, type, id] = /^(\w+):(.+)$/s.exec(name) ?? [];
  return type && id ? { type, id } : undefined;
}

const provenance = ({ time, subgraph }: Stored<{ time?: number }>) => ({
  time: time === undefined ? undefined : iso(time),
  subgraph,
});

export const linkRecord = (link: Stored<Link>) => ({
  source_type: link.source.type,
  source: link.source.id,
  target_type: link.target.type,
  target: link.target.id,
  link_type: link.type,
  weight: link.weight,
  ...provenance(link),
});

export const markRecord = (mark: Stored<EntityMark>) => ({
  entity_type: mark.entity.type,
  id: mark.entity.id,
  mark: mark.mark,
  ...provenance(mark),
});

export const patternRecord = ({ entity, name, score, mark, evidence }: RiskPattern) => ({
  entity_type: entity.type,
  id: entity.id,
  name,
  score,
  mark,
  evidence_nodes: evidence.map(nameOfEnd),
});
