import { canonicalJson } from "../core/canonical-json.js";
import { TroikaError } from "../core/errors.js";
import type { AuditLog } from "./audit-log.js";
import { merkleTree } from "./seal/merkle.js";
import { readSigned, type Signer } from "./seal/signature.js";
import { type Checkpoint, checkpointShape, linkTo, MAX_LEAVES } from "./seal/statements.js";
import type { AuditStore, Head } from "./store.js";

function checkpointAfter(last: Checkpoint | undefined, signer: Signer, heads: Head[], next_key?: string): Checkpoint {
  return signer.sign({
    format: "troika.checkpoint.v1" as const,
    number: (last?.number ?? 0) + 1,
    at: Date.now(),
    prev: linkTo(last),
    leaves: heads.length,
    root: merkleTree(heads).root,
    next_key,
  });
}

function latestFrom(text: string | undefined): Checkpoint | undefined {
  const latest = text === undefined ? undefined : readSigned(checkpointShape, text);
  if (latest || text === undefined) return latest;
  throw new TroikaError("BAD_STORE", {
    message: "The latest checkpoint was altered, so no other can follow it.",
    hint: "Run `troika audit verify`, and restore the store from a backup.",
  });
}

const wrongKey = ({ number, key }: Checkpoint) =>
  new TroikaError("BAD_STORE", {
    message: `Checkpoint ${number} was signed by ${key}, and this project does not have that key.`,
    hint: "Put the key back: every process on one store needs the same. If it is lost, run `troika audit rotate-key --lost`.",
  });

interface SealOptions {
  isKeyLost?: boolean;
  /** Make the first checkpoint even if the journal is empty. */
  needsFirst?: boolean;
}

/**
 * Seals every head that has moved, and gives the latest checkpoint. It follows only a checkpoint of its own key, or
 * of the key that it replaces, since following one vouches for all before it.
 */
export async function seal({ store, keys }: AuditLog, options: SealOptions = {}): Promise<Checkpoint | undefined> {
  const { isKeyLost = false, needsFirst = false } = options;
  for (let doubted: number | undefined; ; ) {
    const { latest, heads } = await store.readUnsealed(MAX_LEAVES);
    const last = latestFrom(latest);
    const isOurs = last?.key === keys.current()?.key;
    if (heads.length === 0 && (last ? isOurs : !needsFirst)) return last;

    const previous = last && !isOurs ? keys.previous() : undefined;
    const retiring = previous?.key === last?.key ? previous : undefined;
    if (last && !isOurs && !retiring && !isKeyLost) {
      // Another process may have finished a rotation since the checkpoint was read.
      if (doubted === last.number) throw wrongKey(last);
      doubted = last.number;
      continue;
    }
    const signer = keys.currentOrNew();
    const handOver = retiring && checkpointAfter(last, retiring, [], signer.key);
    const made = checkpointAfter(handOver ?? last, signer, heads);
    const rows = [...(handOver ? [handOver] : []), made].map((checkpoint) => ({
      number: checkpoint.number,
      next_key: checkpoint.next_key ?? null,
      text: canonicalJson(checkpoint),
    }));
    if (!(await store.addCheckpoints({ checkpoints: rows, heads }))) continue;
    if (handOver) keys.forgetPrevious();
    if (heads.length < MAX_LEAVES) return made;
  }
}

/** The old key signs the new one, unless it is lost. Gives the new public key. */
export async function rotateKey(
  auditLog: AuditLog,
  { by, isKeyLost }: { by: string; isKeyLost: boolean },
): Promise<string> {
  // An auditor may hold a key that has sealed nothing yet, and only a key in the chain can name its successor.
  if (!isKeyLost) await seal(auditLog, { needsFirst: auditLog.keys.current() !== undefined });
  if (!isKeyLost || !auditLog.keys.current()) auditLog.keys.retire();
  const { key } = auditLog.keys.currentOrNew();
  await auditLog.store.journalAction({ action: "key_rotated", by, detail: { key, old_key_lost: isKeyLost } });
  await seal(auditLog, { isKeyLost });
  return key;
}

/** Each checkpoint after this number, as a line of JSON to keep elsewhere. */
export async function* checkpointLines(store: AuditStore, after = 0): AsyncGenerator<string> {
  for (let page = await store.readCheckpoints({ after }); page.length > 0; ) {
    for (const { text } of page) yield text;
    page = await store.readCheckpoints({ after: page.at(-1)?.number ?? 0 });
  }
}
