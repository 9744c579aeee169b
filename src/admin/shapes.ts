import { z } from "zod";
import type { JsonObject } from "../core/json.js";
import { parseInstant } from "../core/time.js";
import { COUNT, FLAG, objectOf, TEXT } from "../harness/protocols/http/shapes.js";

const MAX_NOTE_LENGTH = 4000;
const MAX_ID_LENGTH = 1000;

/** Text that every store can hold. */
export const textUpTo = (maxLength: number) =>
  z
    .string()
    .max(maxLength)
    .refine((text) => !/[\0\p{Cs}]/u.test(text), "Must hold no NUL and no half of a surrogate pair");

export const note = textUpTo(MAX_NOTE_LENGTH);
export const identifier = textUpTo(MAX_ID_LENGTH).min(1);

export const instant = z.string().refine((text) => parseInstant(text) !== undefined, "Must be a time with an offset");

export const orNull = (shape: JsonObject): JsonObject => ({ ...shape, nullable: true });
export const TIME = { ...TEXT, format: "date-time" };
export const COUNTS = { type: "object", additionalProperties: COUNT };

export const page = {
  after: identifier.optional().describe("The `next` of the page before."),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
};

export const NEXT = { ...TEXT, nullable: true, description: "Pass it as `after` for more. Null at the end." };

export const RECORDED = objectOf({ recorded: FLAG });

export const recorded = (action: Promise<void>) => action.then(() => ({ recorded: true }));
