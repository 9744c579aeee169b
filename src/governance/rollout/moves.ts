import type { JsonObject } from "../../core/json.js";
import type { NewVersion, Rollout, RuleChange, Trial, VersionRef } from "./store.js";

/** The author of what comes from the project's files. */
const FILE_AUTHOR = "file";
/** So many rollbacks in a row are possible. */
const EARLIER_KEPT = 100;

type Content = Pick<NewVersion, "hash" | "content">;

const refOf = ({ number, hash }: VersionRef): VersionRef => ({ number, hash });

function move(before: Rollout, after: Partial<Rollout>, rest: Omit<RuleChange, "rollout">): RuleChange {
  return { ...rest, rollout: { ...before, ...after, revision: before.revision + 1 } };
}

/** A trial is measured against the version that was live, so it ends when that one goes. */
const endTrial = ({ trial }: Rollout): RuleChange["statuses"] =>
  trial ? [{ number: trial.number, to: "staged" }] : [];

export function stage(rollout: Rollout, edit: Content, by: string, note?: string): RuleChange & { added: NewVersion } {
  const number = rollout.last_number + 1;
  const { hash, content } = edit;
  const added = { number, hash, content, origin: "api", note: note ?? null, base: rollout.live.number } as const;
  const detail = { version: number, hash, ...(note && { note }) };
  return { ...move(rollout, { last_number: number }, { action: "staged", by, detail, statuses: [] }), added };
}

export function startTrial(rollout: Rollout, trial: Trial, by: string, detail: JsonObject): RuleChange {
  const { number, mode, percent } = trial;
  return move(
    rollout,
    { trial },
    {
      action: `${mode}_started`,
      by,
      detail: { version: number, percent, ...detail },
      statuses: [{ number, to: mode }],
    },
  );
}

export function promote(rollout: Rollout, version: VersionRef, by: string, detail: JsonObject): RuleChange {
  const { live, earlier } = rollout;
  return move(
    rollout,
    { live: refOf(version), earlier: [...earlier, live].slice(-EARLIER_KEPT), trial: undefined },
    {
      action: "promoted",
      by,
      detail: { version: version.number, hash: version.hash, replaces: live.number, ...detail },
      statuses: [...endTrial(rollout), { number: live.number, to: "retired" }, { number: version.number, to: "live" }],
    },
  );
}

/** Takes a version out: from staging, from its trial, or from production, where the one before it returns. */
export function rollBack(rollout: Rollout, number: number, by: string, reason: JsonObject): RuleChange {
  const { live, earlier, trial } = rollout;
  const detail = { version: number, ...reason };
  const statuses: RuleChange["statuses"] = [{ number, to: "rolled_back" }];
  if (number === trial?.number)
    return move(rollout, { trial: undefined }, { action: "rolled_back", by, detail, statuses });
  const back = number === live.number ? earlier.at(-1) : undefined;
  if (!back) return move(rollout, {}, { action: "withdrawn", by, detail, statuses: [{ number, to: "withdrawn" }] });
  return move(
    rollout,
    { live: back, earlier: earlier.slice(0, -1), trial: undefined },
    {
      action: "rolled_back",
      by,
      detail: { ...detail, live: back.number },
      statuses: [...statuses, ...endTrial(rollout), { number: back.number, to: "live" }],
    },
  );
}

export const switchRule = (
  rollout: Rollout,
  disabled: Rollout["disabled"],
  rest: Omit<RuleChange, "rollout" | "statuses">,
) => move(rollout, { disabled }, { ...rest, statuses: [] });

/**
 * What follows from the subgraph that the project's files hold. A file that is as it was changes nothing, whatever is
 * live. An edit goes live only if the file was live too, since otherwise it would undo a change that it never saw.
 */
export function readFile(subgraph: string, rollout: Rollout | undefined, edit: Content, governed: boolean) {
  const { hash, content } = edit;
  const by = FILE_AUTHOR;
  if (!rollout) {
    const first = { number: 1, hash };
    return {
      rollout: { subgraph, revision: 1, last_number: 1, live: first, earlier: [], file: first, disabled: [] },
      action: "created",
      by,
      detail: { version: 1, hash },
      added: { ...first, content, origin: "file", note: null, base: null },
      statuses: [{ number: 1, to: "live" }],
    } satisfies RuleChange;
  }
  const { file, live, trial } = rollout;
  if (hash === file.hash) return undefined;
  const replaced = { number: file.number, from: "staged", to: "withdrawn" } as const;
  const same = [live, ...(trial ? [trial] : [])].find((version) => version.hash === hash);
  if (same) {
    const detail = { version: same.number };
    return move(rollout, { file: refOf(same) }, { action: "file_matched", by, detail, statuses: [replaced] });
  }
  const staged = stage(rollout, edit, by);
  const added = { ...staged.added, origin: "file" } as const;
  const edited = { ...rollout, last_number: added.number, file: refOf(added) };
  if (!governed && file.hash === live.hash) return { ...promote(edited, added, by, {}), added };
  return { ...move(edited, {}, { action: "staged", by, detail: staged.detail, statuses: [replaced] }), added };
}
