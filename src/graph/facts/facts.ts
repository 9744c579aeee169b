import { canonicalJson } from "../../core/canonical-json.js";
import { copyOf, dictionary, distinct, sortedEntries } from "../../core/collections.js";
import { roundExact } from "../../core/decimal.js";
import { type Json, type JsonObject, own } from "../../core/json.js";

export type Source = "harness" | "tool" | "model";

/** What one source says about one entity. It is journaled, and carries all that merging needs. */
export type Claim = {
  entity: string;
  id: string;
  source: Source;
  /** The tool's name. */
  by?: string;
  confidence: number;
  owner?: string;
  /** The tool declares an owner, and its result did not name one. */
  owner_missing?: true;
  /** It has no owner, but came in a result about these users' entities. */
  seen_with?: string[];
  /** Null: the tool declares the attribute, and its result had no value for it. */
  attributes?: JsonObject;
  links?: Record<string, string[]>;
  /** The entity's refresh tool was asked for it, and no longer returned it. */
  gone?: true;
};

/** Who vouches for something, and how far. */
export type Support = {
  source: Source;
  /** The independent witnesses: tools by name, "harness" or "model". */
  by: string[];
  confidence: number;
};

export type Fact = Support & { value: Json; origin: string; at: number };

export type Entity = Support & {
  /** Orders entities by when they were last heard of. */
  seq: number;
  /** When that was. */
  at: number;
  /** The length of its JSON. */
  size: number;
  /** Null: it has one, who is not known. */
  owner?: string | null;
  /** Set while it has come only in results about these users' entities. */
  seen_with?: string[];
  gone?: true;
  attributes: Record<string, Fact>;
  /** By attribute, oldest first. */
  deprecated?: Record<string, Fact[]>;
  /** By entity type, oldest first. */
  links?: Record<string, (Support & { id: string })[]>;
  /** By tool: the latest query that gave it, and its `seq` then. A result from the cache has 0. */
  queries?: Record<string, { args: JsonObject; seq: number }>;
};

/** A session's facts: immutable, plain JSON. Only the Graph looks inside. */
export type Facts = { seq: number; entities: Record<string, Record<string, Entity>> };

export const NO_FACTS: Facts = { seq: 0, entities: {} };

export const MAX_ENTITIES = 2000;
export const MAX_LINKS = 100;
const MAX_SESSION_SIZE = 1_000_000;
const MAX_DEPRECATED = 5;
const MAX_SEEN_WITH = 5;

export const isTrusted = (support: { source: Source }): boolean => support.source !== "model";

/** Noisy-OR over different witnesses. A model may be repeating what it read, so its word is never added. */
function confirm(known: Support | undefined, claim: Claim): Support {
  const witness = claim.source === "tool" ? (claim.by ?? "tool") : claim.source;
  if (!known || !isTrusted(known)) return { source: claim.source, by: [witness], confidence: claim.confidence };
  const { source, by, confidence } = known;
  if (!isTrusted(claim) || by.includes(witness)) return { source, by, confidence };
  return {
    source: claim.source === "harness" ? "harness" : source,
    by: [...by, witness],
    confidence: roundExact(1 - (1 - confidence) * (1 - claim.confidence), 9),
  };
}

const sameValue = (a: Json, b: Json) => a === b || canonicalJson(a) === canonicalJson(b);

function deprecate(entity: Entity, name: string, fact: Fact): void {
  const others = (own(entity.deprecated, name) ?? []).filter(
    (old) => old.source !== fact.source || !sameValue(old.value, fact.value),
  );
  entity.deprecated = { ...entity.deprecated, [name]: [...others, fact].slice(-MAX_DEPRECATED) };
}

/** `query` is set for the result of a query, which can be asked again. */
export type Origin = { id: string; at: number; query?: { args: JsonObject; isCached?: boolean } };

function mergeAttribute(entity: Entity, name: string, value: Json, claim: Claim, origin: Origin): void {
  const known = own(entity.attributes, name);
  const fact = { ...confirm(undefined, claim), value, origin: origin.id, at: origin.at };
  if (value === null) {
    // Only a witness can take a value back: another tool may simply not return it.
    if (!known || !fact.by.some((witness) => known.by.includes(witness))) return;
    deprecate(entity, name, known);
    delete entity.attributes[name];
  } else if (known && sameValue(known.value, value)) {
    entity.attributes[name] = { ...known, ...confirm(known, claim) };
  } else if (known && isTrusted(known) && !isTrusted(claim)) {
    deprecate(entity, name, fact);
  } else {
    if (known) deprecate(entity, name, known);
    entity.attributes[name] = fact;
  }
}

function mergeLinks(entity: Entity, type: string, ids: string[], claim: Claim): void {
  const links = new Map(own(entity.links, type)?.map((link) => [link.id, link]));
  for (const id of ids) {
    if (isTrusted(claim) || links.size < MAX_LINKS) links.set(id, { ...confirm(links.get(id), claim), id });
  }
  entity.links = { ...entity.links, [type]: [...links.values()].slice(-MAX_LINKS) };
}

function mergeClaim(known: Entity | undefined, claim: Claim, seq: number, origin: Origin): Entity {
  const entity: Entity = {
    seq,
    at: origin.at,
    size: 0,
    ...known,
    ...confirm(known, claim),
    attributes: { ...known?.attributes },
  };
  const vouched = known !== undefined && isTrusted(known);
  if (isTrusted(claim) || !vouched) {
    entity.seq = seq;
    entity.at = origin.at;
    if (isTrusted(claim) && !vouched) delete entity.owner;
    if (claim.source === "tool") delete entity.gone;
    if (claim.seen_with && (!vouched || known.seen_with)) {
      entity.seen_with = distinct([...(known?.seen_with ?? []), ...claim.seen_with]).slice(-MAX_SEEN_WITH);
    } else delete entity.seen_with;
    if (claim.owner !== undefined) entity.owner = claim.owner;
    else if (claim.owner_missing) entity.owner ??= null;
  }
  if (origin.query && claim.source === "tool" && claim.by !== undefined) {
    const { args, isCached } = origin.query;
    entity.queries = { ...entity.queries, [claim.by]: { args, seq: isCached ? 0 : seq } };
  }
  for (const [name, value] of sortedEntries(claim.attributes)) mergeAttribute(entity, name, value, claim, origin);
  for (const [type, ids] of sortedEntries(claim.links)) mergeLinks(entity, type, ids, claim);
  return entity;
}

/** Forgets what only a model said, and then what was heard of longest ago. */
function forgetBeyondLimits(entities: Facts["entities"]): Facts["entities"] {
  const all = Object.values(entities).flatMap((byId) => Object.values(byId));
  all.sort((a, b) => Number(isTrusted(b)) - Number(isTrusted(a)) || b.seq - a.seq);
  const kept = new Set<Entity>();
  let size = 0;
  for (const entity of all) {
    if (kept.size === MAX_ENTITIES || size + entity.size > MAX_SESSION_SIZE) continue;
    kept.add(entity);
    size += entity.size;
  }
  const keptOf = (byId: Record<string, Entity>) =>
    dictionary(Object.entries(byId).filter(([, each]) => kept.has(each)));
  return Object.fromEntries(Object.entries(entities).map(([type, byId]) => [type, keptOf(byId)]));
}

/** Needs no graph, so a session loads whatever has become of the project. `origin` names the run and the call. */
export function mergeClaims(facts: Facts, claims: readonly Claim[], origin: Origin): Facts {
  if (claims.length === 0) return facts;
  let { seq, entities } = facts;
  for (const claim of claims) {
    const { entity: type, id } = claim;
    let byId = own(entities, type);
    const known = own(byId, id);
    const merged = claim.gone ? known && { ...known, gone: claim.gone } : mergeClaim(known, claim, ++seq, origin);
    if (!merged) continue;
    if (!byId || byId === own(facts.entities, type)) {
      byId = copyOf(byId);
      entities = { ...entities, [type]: byId };
    }
    byId[id] = merged;
  }
  let count = 0;
  let size = 0;
  for (const [type, byId] of Object.entries(entities)) {
    const before = own(facts.entities, type);
    for (const id in byId) {
      const entity = byId[id] as Entity;
      if (entity !== own(before, id)) entity.size = id.length + JSON.stringify(entity).length;
      size += entity.size;
      count++;
    }
  }
  return { seq, entities: count > MAX_ENTITIES || size > MAX_SESSION_SIZE ? forgetBeyondLimits(entities) : entities };
}
