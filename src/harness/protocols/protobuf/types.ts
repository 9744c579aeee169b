import type { Type } from "protobufjs";

const [INT32, UINT32, INT64, UINT64] = [32, 64].flatMap((bits) => [true, false].map((signed) => ({ bits, signed })));

export const INTEGERS: Record<string, { bits: number; signed: boolean } | undefined> = {
  int32: INT32,
  sint32: INT32,
  sfixed32: INT32,
  uint32: UINT32,
  fixed32: UINT32,
  int64: INT64,
  sint64: INT64,
  sfixed64: INT64,
  uint64: UINT64,
  fixed64: UINT64,
};

/** A Timestamp lies in the years 1 to 9999. */
export const MIN_SECONDS = -62_135_596_800;
export const MAX_SECONDS = 253_402_300_799;

/** The messages that are not objects of their fields in JSON. A wrapper stands for its one field. */
export function wellKnown({ parent, name }: Type): "Value" | "Timestamp" | "Duration" | "wrapper" | undefined {
  // Not by `fullName`, which is built anew for each of a Struct's values.
  const google = parent?.name === "protobuf" ? parent.parent : undefined;
  if (google?.name !== "google" || google.parent?.parent) return undefined;
  if (name === "Value" || name === "Timestamp" || name === "Duration") return name;
  return /^(Struct|(List|Double|Float|U?Int(32|64)|Bool|String|Bytes)Value)$/.test(name) ? "wrapper" : undefined;
}
