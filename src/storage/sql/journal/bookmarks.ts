import type { Bookmark } from "../../../loop/store.js";
import type { Sql } from "../sql.js";

const MAX_NOTES = 200;

export async function saveBookmark(sql: Sql, bookmark: Bookmark & { key: string; expiresAt: number }): Promise<void> {
  const { key, session_id, run_id, expiresAt } = bookmark;
  await sql.post(
    `INSERT INTO bookmarks VALUES (?, ?, ?, ?) ON CONFLICT (key) DO UPDATE
     SET session_id = excluded.session_id, run_id = excluded.run_id, expires_at = excluded.expires_at`,
    ...[key, session_id, run_id, expiresAt],
  );
}

/** A key that ends in "*" asks for the notes under that prefix, which come as JSON in place of a run's id. */
export const readBookmark = (sql: Sql, key: string) =>
  key.endsWith("*")
    ? readNotes(sql, key.slice(0, -1))
    : sql.get<Bookmark>(
        `SELECT session_id, run_id FROM bookmarks JOIN sessions ON id = session_id
     WHERE key = ? AND expires_at > ? AND erased_at IS NULL`,
        ...[key, Date.now()],
      );

/** A note's key is its prefix, "1" and an id. Digits bound the range, since collations differ on punctuation. */
async function readNotes(sql: Sql, prefix: string): Promise<Bookmark | undefined> {
  const notes = await sql.all<{ run_id: string }>(
    "SELECT run_id FROM bookmarks WHERE key > ? AND key < ? AND expires_at > ? ORDER BY expires_at DESC LIMIT ?",
    ...[`${prefix}0`, `${prefix}2`, Date.now(), MAX_NOTES],
  );
  if (notes.length === 0) return undefined;
  const workers = await sql.all<{ id: string }>("SELECT id FROM workers WHERE expires_at > ?", await sql.now());
  const found = { notes: notes.map(({ run_id }) => run_id), workers: workers.map(({ id }) => id) };
  return { session_id: "", run_id: JSON.stringify(found) };
}
