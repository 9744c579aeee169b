import { iso } from "../../core/time.js";
import { type Receipt, runJournalIn } from "../receipt.js";
import type { Ending } from "../replay/session.js";
import { recordsBehind, replayOne } from "../run-journal.js";
import { rootFrom } from "../seal/merkle.js";
import { isSigned } from "../seal/signature.js";
import { linkTo } from "../seal/statements.js";
import { faultAt, firstChainFault } from "./chain.js";
import { type Anchors, checkpointFault } from "./checkpoints.js";
import type { Fault } from "./fault.js";

export interface ReceiptReport {
  ok: boolean;
  runs: number;
  run_id: string;
  checkpoint: number;
  sealed_at: string;
  key: string;
  /** Absent if the receipt's records were not good enough to replay. */
  replay?: Ending["result"];
  faults: Fault[];
  cannot_know: string[];
}

/** Trust goes forward only: anyone can name a successor, and a retired key may have been stolen. */
function keyFault({ checkpoint, rotations }: Receipt, keys: readonly string[]): Fault | undefined {
  const trusted = new Set(keys);
  for (const rotation of rotations) {
    const isSound = isSigned(rotation) && rotation.number < checkpoint.number && rotation.next_key !== undefined;
    if (!isSound) return checkpointFault(rotation.number, "is no signed change of key", "key");
    if (trusted.delete(rotation.key)) trusted.add(rotation.next_key ?? "");
  }
  if (trusted.has(checkpoint.key)) return undefined;
  return checkpointFault(
    checkpoint.number,
    `is signed by ${checkpoint.key}, which is neither a trusted key nor the successor of one`,
    "key",
  );
}

function proofFault(receipt: Receipt, { keys = [], copies = [] }: Anchors): Fault | undefined {
  const { run_id, records, checkpoint, proof } = receipt;
  const { number } = checkpoint;
  if (!isSigned(checkpoint)) return checkpointFault(number, "was altered: its signature does not hold");
  if (copies.some((copy) => copy.number === number && linkTo(copy) !== linkTo(checkpoint))) {
    return checkpointFault(number, "differs from its copy");
  }
  const fault = keyFault(receipt, keys) ?? firstChainFault(records);
  if (fault) return fault;
  const head = records.at(-1);
  if (!head || rootFrom(head, proof.leaf, checkpoint.leaves, proof.path) !== checkpoint.root) {
    return checkpointFault(number, "did not seal these records");
  }
  const needed = recordsBehind({ runId: run_id, records });
  if (needed.length === 0) return { kind: "record", message: `The receipt has no record of run ${run_id}.`, run_id };
  const withheld = needed.find(({ payload }) => payload === null);
  return withheld && faultAt(withheld, "record", "is withheld, and the run rests on it");
}

/** Checks and replays a receipt, with nothing but public keys. */
export async function verifyReceipt(receipt: Receipt, anchors: Anchors): Promise<ReceiptReport> {
  const { run_id, checkpoint } = receipt;
  const broken = proofFault(receipt, anchors);
  const { result, difference } = broken
    ? { result: undefined, difference: undefined }
    : await replayOne(runJournalIn(receipt));
  const faults = broken ? [broken] : [];
  if (result === "diverged" && difference) {
    const { session_id, seq, message } = difference;
    faults.push({ kind: "replay", message: `Replay diverges at record ${seq}. ${message}`, session_id, seq, run_id });
  }
  const sealed_at = iso(checkpoint.at);
  const unknowns = [
    `The receipt shows the run as it stood at ${sealed_at}, by the signer's clock. A later verdict on a write would not be in it.`,
    !anchors.copies?.some(({ number }) => number === checkpoint.number) &&
      `No copy of checkpoint ${checkpoint.number} was given, so whoever holds the key could have made all of it afterwards.`,
    result === "other_engine" &&
      difference &&
      `Another version of the engine made the run, and this one differs at record ${difference.seq}. Replay it with that version.`,
  ];
  return {
    ok: faults.length === 0,
    runs: 1,
    run_id,
    checkpoint: checkpoint.number,
    sealed_at,
    key: checkpoint.key,
    replay: result,
    faults,
    cannot_know: unknowns.filter((text) => typeof text === "string"),
  };
}
