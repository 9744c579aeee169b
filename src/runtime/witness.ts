// A store cannot tell by itself that an older copy has taken its place. A file outside it says how far it had come.
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { messageOf } from "../core/errors.js";
import { sha256 } from "../core/hash.js";
import { jsonIn } from "../core/json.js";
import type { Log } from "../harness/log.js";
import type { Commit, LoopStore } from "../loop/store.js";
import type { Database } from "../storage/sql/database.js";
import { isBehind, type Provenance } from "../storage/sql/writes/provenance.js";

const WITNESS = z.object({ id: z.string(), restored_at: z.int(), writes_started: z.int() });

/** Named after the store, so one that starts afresh has none, and `cp troika.db*` leaves it alone. */
const fileOf = (folder: string, id: string) => join(folder, `${sha256(id).slice(0, 16)}.witness`);

/** One that is missing, or that a power cut has emptied, says nothing. */
export async function readWitness(folder: string, id: string): Promise<Provenance | undefined> {
  const text = await readFile(fileOf(folder, id), "utf8").catch(() => "");
  return WITNESS.safeParse(jsonIn(text)).data;
}

const later = (a: Provenance, b: Provenance | undefined) => (b?.id === a.id && isBehind(a, b) ? b : a);

const startsWrite = ({ records }: Commit) =>
  records.some(({ changes }) => changes?.some((change) => change.kind === "write" && change.state === "started"));

/** Looks for a restore now and before each write, since a database may be restored under a running replica. */
export async function withWitness(loop: LoopStore, database: Database, folder: string, log?: Log): Promise<LoopStore> {
  const current = async () =>
    (await database.read("readProvenance", undefined)) ?? database.write("ensureProvenance", undefined);
  let seen = await current();
  let saving = Promise.resolve();
  let hasWarned = false;
  const temporary = join(folder, `${randomUUID()}.part`);

  /** Gives whether it found one. The store is read last, so that other processes' writes can only put it ahead. */
  async function check(): Promise<boolean> {
    const furthest = later(seen, await readWitness(folder, seen.id));
    const store = await current();
    const isLost = store.id === furthest.id && isBehind(store, furthest);
    return isLost && database.write("recordIfBehind", furthest);
  }

  async function save(): Promise<void> {
    seen = later(await current(), seen);
    const furthest = later(seen, await readWitness(folder, seen.id));
    await mkdir(folder, { recursive: true, mode: 0o700 });
    await writeFile(temporary, JSON.stringify(furthest));
    await rename(temporary, fileOf(folder, seen.id));
  }

  function warnOnce(error: unknown): void {
    if (!hasWarned)
      log?.warn(`The store's witness cannot be kept, so a restore may go unnoticed: ${messageOf(error)}.`);
    hasWarned = true;
  }

  /** Writes that start while one save runs share the next. */
  let next: Promise<void> | undefined;
  function saveSoon(): Promise<void> {
    next ??= saving.then(() => {
      next = undefined;
      return save().catch(warnOnce);
    });
    saving = next;
    return next;
  }

  await check();
  return {
    ...loop,
    async reserve(request) {
      if (await check()) log?.warn(`Writes are stopped: ${(await loop.readWriteSwitch()).reason}`);
      return loop.reserve(request);
    },
    // A write leaves only once this has resolved.
    commit: (commit) => (startsWrite(commit) ? loop.commit(commit).then(saveSoon) : loop.commit(commit)),
  };
}
