// Restoring a dump makes the tables anew, so a store that is not in the tables that it was made in has been restored.
import type { Sql } from "../sql/sql.js";
import { recordRestore, restoreReason } from "../sql/writes/switch.js";

const HERE = `SELECT CAST(CAST(CAST('store_home' AS regclass) AS oid) AS BIGINT) AS table_oid,
  CAST(system_identifier AS TEXT) AS cluster, CAST(current_setting('server_version_num') AS BIGINT) / 10000 AS major
  FROM pg_control_system()`;

export const HOME_TABLE = `CREATE TABLE store_home (table_oid BIGINT NOT NULL, cluster TEXT NOT NULL, major BIGINT NOT NULL);
  INSERT INTO store_home ${HERE}`;

export const isAtHome = async (sql: Sql): Promise<boolean> =>
  (await sql.get(`SELECT 1 FROM store_home NATURAL JOIN (${HERE}) AS here`)) !== undefined;

/** For a transaction that has the store to itself. */
export async function moveHome(sql: Sql): Promise<void> {
  // Two new clusters can give a table the same oid. pg_upgrade keeps it too, in a new cluster of another version.
  const isSameStore = await sql.get(
    `SELECT 1 FROM store_home home JOIN (${HERE}) AS here USING (table_oid)
     WHERE home.cluster = here.cluster OR home.major <> here.major`,
  );
  if (!isSameStore) await recordRestore(sql, { by: "Troika", reason: restoreReason("was restored from a dump") });
  await sql.run("DELETE FROM store_home");
  await sql.run(`INSERT INTO store_home ${HERE}`);
}
