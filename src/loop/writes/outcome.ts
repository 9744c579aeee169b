// Reads a service's answer, to a write or to a look-up, for what became of the write.
import { isObject, type Json, type JsonObject, own } from "../../core/json.js";
import { idOf } from "../../graph/facts/ids.js";
import type { Finding } from "../journal/events.js";
import type { OutcomeRules, Tool } from "../plan/tool.js";
import type { ToolFailure, ToolOutcome } from "../tools/transport.js";

type Meaning = "applied" | "pending" | "failed";
type Variables = { result?: Json } & Record<string, unknown>;

const MAX_REF_LENGTH = 500;
const STATUS_FIELDS = /^(status|state|result|outcome|(result|status)_?code)$/i;
const BAD_WORDS = /^(fail(ed|ure)?|declined?|refused|rejected|denied|error(ed)?|unsuccessful)$/i;
/** The refusals that a service keeps under a key. Any other may come before it has looked at the key. */
const KEPT_REFUSALS = new Set([400, 402, 404, 422]);

const DECLINED = "The service declined this, so it was not done.";
const FITS_NONE = "The service's answer fits none of the tool's `outcome` conditions, or two that disagree.";
const UNREAD = "The service answered with success, but the rest of its answer could not be read.";
const HINTS_AT_FAILURE =
  "The service answered with success, but its answer speaks of a failure. Declare `outcome` on the tool to say how it is read.";

/** Pending holds all that the others would free, so it wins. Applied and failed together are no verdict. */
function meaningBy(rules: OutcomeRules, variables: Variables): Meaning | undefined {
  const fits = (meaning: Meaning) => rules[meaning]?.evaluate(variables) === true;
  if (fits("pending")) return "pending";
  const [isApplied, isFailed] = [fits("applied"), fits("failed")];
  return isApplied === isFailed ? undefined : isApplied ? "applied" : "failed";
}

const isSaid = (value: Json | undefined) =>
  Boolean(value) && (typeof value !== "object" || Object.keys(value ?? {}).length > 0);

function meaningByDefault(status: number, result: Json | undefined): Meaning | undefined {
  if (result === undefined) return status === 202 ? "pending" : undefined;
  const body = isObject(result) ? result : {};
  if (own(body, "success") === false || own(body, "ok") === false) return "failed";
  const words = isObject(result)
    ? Object.entries(body).flatMap(([name, value]) => (STATUS_FIELDS.test(name) ? [value] : []))
    : [result];
  const hasBadWord = words.some((word) => typeof word === "string" && BAD_WORDS.test(word.trim()));
  if (hasBadWord || isSaid(own(body, "error")) || isSaid(own(body, "errors"))) return undefined;
  return status === 202 ? "pending" : "applied";
}

function refBy({ ref }: OutcomeRules, variables: Variables): string | undefined {
  const { result } = variables;
  const found = idOf(ref ? ref.evaluate(variables) : isObject(result) ? own(result, "id") : undefined);
  return found !== undefined && found.length <= MAX_REF_LENGTH ? found : undefined;
}

/** An attempt's outcome as the ledger takes it: `ok` only if the write is applied or pending. */
export function judgeAnswer({ outcome: rules }: Tool, args: JsonObject, answer: ToolOutcome): ToolOutcome {
  if (!answer.ok && answer.status === undefined) return answer;
  // A function that returns has no status, and counts as a 200, so that one `outcome` serves either way.
  const { status = 200, data = null } = answer;
  const variables = { args, status, result: answer.ok && answer.incomplete ? undefined : data };
  const declared = answer.ok && answer.pending ? "pending" : meaningBy(rules, variables);
  // With no word on what applied looks like, the default reading covers all that the conditions do not.
  const goesByDefault = declared === undefined && rules.applied === undefined;
  const meaning = goesByDefault && answer.ok ? meaningByDefault(status, variables.result) : declared;
  const said = { status: answer.status, data };

  if (meaning === "applied" || meaning === "pending") {
    const ref = (answer.ok ? answer.ref : undefined) ?? refBy(rules, variables);
    return { ...(answer.ok && answer), ok: true, ...said, ref, pending: meaning === "pending" || undefined };
  }
  if (!answer.ok && meaning === undefined) return answer;
  if (!answer.ok && !KEPT_REFUSALS.has(status)) return { ...answer, ambiguous: false, transient: status === 429 };
  if (meaning === "failed") {
    const declined = { code: "DECLINED", message: DECLINED, by_default: goesByDefault || undefined } as const;
    return { ok: false, ...declined, ambiguous: false, transient: false, ...said };
  }
  const isUnread = variables.result === undefined;
  const message = isUnread ? UNREAD : goesByDefault ? HINTS_AT_FAILURE : FITS_NONE;
  const ref = refBy(rules, variables);
  return { ok: false, code: "UNCLEAR", message, ambiguous: true, transient: isUnread, ...said, ref };
}

/**
 * Whether a failure is the service's answer for the key, and so settles the attempts before it too. A bare
 * `success: false` is not: that is also how a service says "I have had this key already".
 */
export const isKeysAnswer = ({ code, status, by_default }: ToolFailure): boolean =>
  (code === "DECLINED" && !by_default) || status === 402;

/** Whether the service looked at the write, and may keep its refusal under the key. Only that earns a new key. */
export const wasJudged = ({ code, status, ambiguous, transient }: ToolFailure): boolean =>
  code === "DECLINED" ||
  (status === undefined ? code === "TOOL_ERROR" && !ambiguous && !transient : KEPT_REFUSALS.has(status));

/** What a look-up's result says of a write. With `isKeyReused`, an earlier entry had its key. */
export function judgeFinding(
  { reconcile, outcome, plan }: Tool,
  about: { args: JsonObject; idempotency_key: string; ref?: string },
  result: Json,
  isKeyReused = false,
): Omit<Finding, "data"> {
  const variables = { ...about, result };
  const rules: OutcomeRules = reconcile ?? {};
  const [asFound, asAnswer] = [meaningBy(rules, variables), meaningBy(outcome, variables)];
  // The write's own record reads as its answer does. Any other may be the order's, with a status of its own.
  const isOwnRecord = about.ref !== undefined && refBy(outcome, variables) === about.ref;
  // A bare yes says only that the service has a record, which may be of a write that failed.
  const isBareYes = asFound === "applied" && !rules.pending && !rules.failed;
  const isContradicted = isBareYes && (asAnswer === "pending" || asAnswer === "failed");
  const meaning = asFound === undefined || isContradicted ? (isOwnRecord ? asAnswer : undefined) : asFound;
  const ref = rules.ref ? refBy(rules, variables) : asAnswer && !about.ref ? refBy(outcome, variables) : undefined;
  if (meaning === "applied") return { applied: true, ref };
  // Where keys do not deduplicate, the failure may be the earlier entry's, with this one still to come.
  if (meaning === "failed" && isKeyReused && !plan.idempotent && about.ref === undefined) return { applied: false };
  if (meaning) return { state: meaning, ref };
  return rules.applied?.evaluate(variables) === false && !isOwnRecord ? { applied: false } : {};
}
