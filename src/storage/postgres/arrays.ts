// PostgreSQL's binary form of an array. As text, each payload would be escaped here and parsed again there.
import pg from "pg";
import type { ColumnType } from "../sql/bulk.js";
import type { SqlValue } from "../sql/sql.js";
import { storedText } from "./text.js";

const { TEXT, BYTEA, INT8, FLOAT8 } = pg.types.builtins;
export const ARRAY_TYPES: Record<ColumnType, { name: string; element: number }> = {
  text: { name: "TEXT[]", element: TEXT },
  bytes: { name: "BYTEA[]", element: BYTEA },
  int: { name: "BIGINT[]", element: INT8 },
  real: { name: "DOUBLE PRECISION[]", element: FLOAT8 },
};

const HEADER_BYTES = 20;
const MAX_BYTES_A_UNIT = 3;

const maxBytesOf = (value: SqlValue) =>
  typeof value === "string" ? MAX_BYTES_A_UNIT * value.length : Buffer.isBuffer(value) ? value.length : 8;

export function arrayOf(type: ColumnType, rows: SqlValue[][], column: number): Buffer {
  const values = rows.map((row) => {
    const value = row[column] ?? null;
    return type === "text" && value !== null ? storedText(value as string) : value;
  });
  let size = HEADER_BYTES;
  for (const value of values) size += 4 + maxBytesOf(value);
  const buffer = Buffer.allocUnsafe(size);
  // One dimension, whether it has nulls, the elements' type, their number, and the first one's index.
  const header = [1, Number(values.includes(null)), ARRAY_TYPES[type].element, values.length, 1];
  for (const [at, field] of header.entries()) buffer.writeInt32BE(field, 4 * at);
  let end = HEADER_BYTES;
  for (const value of values) {
    let length = value === null ? -1 : 8;
    if (typeof value === "string") length = buffer.write(value, end + 4);
    else if (Buffer.isBuffer(value)) length = value.copy(buffer, end + 4);
    else if (value !== null && type === "real") buffer.writeDoubleBE(value, end + 4);
    else if (value !== null) buffer.writeBigInt64BE(BigInt(value), end + 4);
    buffer.writeInt32BE(length, end);
    end += 4 + Math.max(length, 0);
  }
  return buffer.subarray(0, end);
}
