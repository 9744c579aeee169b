import { join } from "node:path";
import { TroikaError } from "../../src/core/errors.js";
import type { Json } from "../../src/core/json.js";
import { openRows, type Row, type RowOptions } from "../../src/ingest/read-rows.js";
import { tempFolder } from "../support/temp.js";

export const TEXT = { type: "string" };
export const NUMBER = { type: "number" };
export const TIME = { type: "string", format: "date-time" };
export const fields = (properties: Record<string, Json>) => ({ type: "object", properties });

const ORDER = { ...fields({ order_id: TEXT, amount: NUMBER, created_at: TIME }), required: ["order_id"] };

/** `map` is the map's text, and `name` the data file's name. */
export type Options = Partial<RowOptions> & { name?: string };

export async function read(content: string | Uint8Array, { name = "orders.csv", map, ...options }: Options = {}) {
  const folder = tempFolder({ [name]: content, "map.yaml": map ?? "" });
  const mapPath = map === undefined ? undefined : join(folder, "map.yaml");
  const opened = await openRows(join(folder, name), { schema: ORDER, map: mapPath, ...options });
  const rows: Row[] = [];
  for await (const row of opened.rows) rows.push(row);
  /** Each row's input, or the message that refused it. */
  const results = rows.map((row) => ("error" in row ? row.error.message : row.input));
  return { ...opened, rows, results };
}

/** The message and hint with which a whole file is refused. */
export async function refusal(content: string | Uint8Array, options?: Options): Promise<string> {
  const outcome = await read(content, options).catch((error: unknown) => error);
  if (outcome instanceof TroikaError && outcome.code === "BAD_FILE") return `${outcome.message} ${outcome.hint}`;
  throw new Error(`Expected BAD_FILE, but got ${JSON.stringify(outcome)}`, { cause: outcome });
}
