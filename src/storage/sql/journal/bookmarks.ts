import type { Bookmark } from "../../../loop/store.js";
import type { Sql } from "../sql.js";
import { CLOCK_LAG, UNEXPIRED } from "./clock.js";

export async function saveBookmark(sql: Sql, bookmark: Bookmark & { key: string; expiresAt: number }): Promise<void> {
  const { key, session_id, run_id, expiresAt } = bookmark;
  await sql.post(
    `INSERT INTO bookmarks VALUES (?, ?, ?, ? + ${CLOCK_LAG}) ON CONFLICT (key) DO UPDATE
     SET session_id = excluded.session_id, run_id = excluded.run_id, expires_at = excluded.expires_at`,
    ...[key, session_id, run_id, expiresAt, Date.now()],
  );
}

export const readBookmark = (sql: Sql, key: string) =>
  sql.get<Bookmark>(
    `SELECT session_id, run_id FROM bookmarks JOIN sessions ON id = session_id
     WHERE key = ? AND ${UNEXPIRED} AND erased_at IS NULL`,
    ...[key, Date.now()],
  );
