import type { Json, JsonObject, Schema } from "../api/types";

/** A value that was filled in goes as it came, since its text cannot tell null from "null", nor 7 from "7". */
export interface Form {
  filled: JsonObject;
  typed: Record<string, string>;
}

export function textOf({ filled, typed }: Form, name: string): string {
  const value = new Map(Object.entries({ ...filled, ...typed })).get(name);
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

/** A text that is no JSON goes as it is, so that the server's schema says what is wrong with it. */
function typedValue(text: string, { type = [], enum: choices = [] }: Schema = {}): Json {
  try {
    return [type].flat().includes("string") || choices.includes(text) ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

/** A field that was emptied is left out. */
export function inputOf({ filled, typed }: Form, properties: Record<string, Schema>): JsonObject {
  const edits = Object.entries(typed).map(([name, text]) => [name, typedValue(text, properties[name])]);
  const all: JsonObject = { ...filled, ...Object.fromEntries(edits) };
  return Object.fromEntries(Object.entries(all).filter(([name]) => typed[name] !== ""));
}
