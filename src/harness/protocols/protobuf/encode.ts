import protobuf, { type Enum, type Field, type Type } from "protobufjs";
import { isObject, own } from "../../../core/json.js";
import { parseInstant } from "../../../core/time.js";
import { INTEGERS, wellKnown } from "./types.js";

/** Keys that the message lacks are left out. A value that does not fit its field throws: none is rounded or wrapped. */
export function encode(type: Type, value: object): Buffer {
  const { buffer, byteOffset, length } = type.encode(messageOf(type, value, type.fullName)).finish();
  return Buffer.from(buffer, byteOffset, length);
}

/** "approve" is APPROVE or, in the enum Decision, DECISION_APPROVE. */
export function enumNumber({ name, values }: Enum, word: string): number | undefined {
  const bare = (text: string) => text.replace(/[-_ ]/g, "").toLowerCase();
  const wanted = [bare(word), bare(name + word)];
  return own(values, word) ?? Object.entries(values).find(([key]) => wanted.includes(bare(key)))?.[1];
}

const misfit = (at: string, what: string): never => {
  throw new TypeError(`The value for ${at.slice(1)} is not ${what}.`);
};

function messageOf(type: Type, value: unknown, at: string): object {
  const kind = wellKnown(type);
  const [first] = type.fieldsArray as [Field];
  if (kind === "wrapper") return { [first.name]: fieldValue(first, value, at) };
  if (kind === "Value") return anyValue(type, value, at);
  if (kind === "Timestamp") {
    const ms = (typeof value === "string" ? parseInstant(value) : undefined) ?? misfit(at, "a time");
    return { seconds: Math.floor(ms / 1000), nanos: nanosOf(/:\d\d\.(\d+)/.exec(value as string)?.[1]) };
  }
  if (kind === "Duration") {
    const [, sign, seconds, fraction] = /^(-?)(\d{1,12})(?:\.(\d+))?s$/.exec(`${value}`) ?? misfit(at, 'like "1.5s"');
    return { seconds: Number(`${sign}${seconds}`), nanos: (sign ? -1 : 1) * nanosOf(fraction) };
  }
  const fields = isObject(value) ? value : misfit(at, "an object");
  const message: Record<string, unknown> = {};
  for (const field of type.fieldsArray) {
    const item = own(fields, field.name);
    if (item !== undefined && item !== null) message[field.name] = fieldValue(field, item, field.fullName);
  }
  return message;
}

/** Node's decoder skips whatever is not. */
const isBase64 = (text: string) => /^[\w+/-]*={0,2}$/.test(text) && text.length % 4 !== 1;

const nanosOf = (fraction = "") => Number(fraction.padEnd(9, "0").slice(0, 9));

const KINDS: Record<string, string> = { number: "numberValue", string: "stringValue", boolean: "boolValue" };

function anyValue(type: Type, value: unknown, at: string): object {
  if (value === null || value === undefined) return { nullValue: 0 };
  const name = KINDS[typeof value] ?? (Array.isArray(value) ? "listValue" : "structValue");
  return { [name]: itemOf(type.fields[name] as Field, value, at) };
}

function fieldValue(field: Field, value: unknown, at: string): unknown {
  if (field instanceof protobuf.MapField) {
    const entries = Object.entries(isObject(value) ? value : misfit(at, "an object"));
    const present = entries.filter(([, item]) => item !== undefined);
    return Object.fromEntries(present.map(([key, item]) => [keyOf(field.keyType, key, at), itemOf(field, item, at)]));
  }
  if (!field.repeated) return itemOf(field, value, at);
  return (Array.isArray(value) ? value : misfit(at, "a list")).map((item) => itemOf(field, item, at));
}

function keyOf(type: string, key: string, at: string): unknown {
  if (type !== "bool") return itemOf({ resolvedType: null, type }, key, at);
  if (key !== "true" && key !== "false") misfit(at, "keyed by true or false");
  // The library writes a key as true unless it is empty.
  return key === "true" ? key : "";
}

function itemOf({ resolvedType, type }: Pick<Field, "resolvedType" | "type">, value: unknown, at: string): unknown {
  if (resolvedType instanceof protobuf.Enum)
    return enumNumber(resolvedType, String(value)) ?? misfit(at, `one of ${Object.keys(resolvedType.values)}`);
  if (resolvedType) return messageOf(resolvedType, value, at);
  if (type === "bool") return typeof value === "boolean" ? value : misfit(at, "true or false");
  if (type === "double" || type === "float") {
    const number = typeof value === "number" ? value : misfit(at, "a number");
    return type === "double" || Number.isFinite(Math.fround(number)) ? number : misfit(at, "within float");
  }
  const range = INTEGERS[type];
  if (!range) {
    const text = typeof value === "string" ? value : misfit(at, "text");
    if (type === "bytes") return isBase64(text) ? Buffer.from(text, "base64") : misfit(at, "base64");
    // Half of a surrogate pair has no UTF-8, and other languages refuse the whole message for it.
    return text.replace(/\p{Cs}/gu, "\uFFFD");
  }
  const isWhole = typeof value === "string" ? /^-?\d{1,20}$/.test(value) : Number.isSafeInteger(value);
  const whole = isWhole ? BigInt(value as string | number) : misfit(at, "a whole number");
  if (BigInt[range.signed ? "asIntN" : "asUintN"](range.bits, whole) !== whole) misfit(at, `within ${type}`);
  return range.bits === 64 ? String(whole) : Number(whole);
}
