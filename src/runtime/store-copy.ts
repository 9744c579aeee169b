import { existsSync, statSync } from "node:fs";
import { TroikaError } from "../core/errors.js";
import { copyStore } from "../storage/sql/copy.js";
import { nameOf } from "../storage/sql/postgres/address.js";
import { postgresDuplicate, postgresOriginal } from "../storage/sql/postgres-copy.js";
import { sqliteDuplicate, sqliteOriginal } from "../storage/sql/sqlite-copy.js";
import { isPostgres } from "./config.js";
import { readSetting } from "./one-setting.js";
import { storeFile } from "./store.js";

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

/** An end that is not given is the project's own store. A given path is taken from the working folder. */
export async function copyBetween(dir: string, ends: { from?: string; to?: string }) {
  const address = await readSetting(dir, "store");
  const place = (end?: string) => (end === undefined ? placeOf(dir, address) : placeOf(".", end));
  const [from, to] = [place(ends.from), place(ends.to)];
  if (!isPostgres(from) && !(existsSync(from) && statSync(from).size > 0)) {
    throw new TroikaError("BAD_STORE", { message: `There is no store at "${from}".`, hint: "Check the path." });
  }
  const rows = await copyStore(
    isPostgres(from) ? postgresOriginal(from) : sqliteOriginal(from),
    isPostgres(to) ? postgresDuplicate(to) : sqliteDuplicate(to),
  );
  const { sessions = 0, runs = 0, records = 0, events = 0 } = rows;
  return { from: shown(from), to: shown(to), sessions, runs, records, events };
}
