import { existsSync, statSync } from "node:fs";
import { TroikaError } from "../core/errors.js";
import { iso } from "../core/time.js";
import { nameOf } from "../storage/postgres/address.js";
import { postgresDuplicate, postgresOriginal } from "../storage/postgres/copy.js";
import { copyStore } from "../storage/sql/copy.js";
import type { Sql } from "../storage/sql/sql.js";
import { ensureProvenance } from "../storage/sql/writes/provenance.js";
import { readWriteSwitch, recordIfBehind, recordRestore, restoreReason } from "../storage/sql/writes/switch.js";
import { sqliteDuplicate, sqliteOriginal } from "../storage/sqlite/copy.js";
import { isPostgres } from "./config.js";
import { readSetting } from "./project/one-setting.js";
import { type Store, storeFile, witnessFolder } from "./store.js";
import { readWitness } from "./witness.js";

/** A PostgreSQL URL, or the full path of a file. */
function placeOf(dir: string, address: string): string {
  if (isPostgres(address)) return address;
  if (/^sqlite:./.test(address)) return storeFile(dir, address);
  throw new TroikaError("BAD_USAGE", {
    message: "A store's address is sqlite: and the path of a file, or a postgres:// URL.",
    hint: "Write it as `store` in troika.yaml has it.",
  });
}

const shown = (place: string) => (isPostgres(place) ? nameOf(place) : place);

/** `isBackup` is for a copy that the original will leave behind. `by` is who acts, for the journal. */
export interface Copying {
  from?: string;
  to?: string;
  isBackup?: boolean;
  by?: string;
}

async function whenLastWritten(sql: Sql): Promise<string> {
  const last = await sql.get<{ at: number }>("SELECT at FROM records ORDER BY position DESC LIMIT 1");
  return last ? `whose journal ends at ${iso(last.at)}` : "whose journal is empty";
}

/**
 * An end that is not given is the project's own store. A given path is taken from the working folder.
 * Only a copy of the project's own store is a move. Any other may be old, or may go on serving, and nothing in it tells.
 */
export async function copyBetween(dir: string, { isBackup, by = "Troika", ...ends }: Copying) {
  const address = await readSetting(dir, "store");
  const place = (end?: string) => (end === undefined ? placeOf(dir, address) : placeOf(".", end));
  const [from, to] = [place(ends.from), place(ends.to)];
  if (!isPostgres(from) && !(existsSync(from) && statSync(from).size > 0)) {
    throw new TroikaError("BAD_STORE", { message: `There is no store at "${from}".`, hint: "Check the path." });
  }

  async function recordUnlessMoved(sql: Sql): Promise<unknown> {
    const mark = (cause: string) => recordRestore(sql, { by, reason: restoreReason(cause) });
    // The file is marked as it is made, so it is known however it is put in place.
    if (isBackup) return mark(`was restored from a backup of ${iso(Date.now())}`);
    if (shown(from) !== shown(place())) return mark(`was restored from a copy ${await whenLastWritten(sql)}`);
    const witness = await readWitness(witnessFolder(dir, address), (await ensureProvenance(sql)).id);
    return witness && recordIfBehind(sql, witness);
  }

  return copyStore(
    isPostgres(from) ? postgresOriginal(from) : sqliteOriginal(from),
    isPostgres(to) ? postgresDuplicate(to) : sqliteDuplicate(to),
    async (sql, { sessions = 0, runs = 0, records = 0, events = 0 }) => {
      await recordUnlessMoved(sql);
      const { enabled, reason } = await readWriteSwitch(sql);
      const writes = { writes_enabled: enabled, writes_stopped_because: reason };
      return { from: shown(from), to: shown(to), sessions, runs, records, events, ...writes };
    },
  );
}

/** For a restore that left no trace. Gives the reason why writes are now stopped. */
export async function declareRestored({ loop }: Store, by: string): Promise<string> {
  const reason = restoreReason("was restored, as an operator has declared");
  await loop.recordRestore({ by, reason });
  return reason;
}
