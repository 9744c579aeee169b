import { createRequire } from "node:module";
import { _, Ajv, type CodeKeywordDefinition, type Format, Name } from "ajv";
import { canonicalJson } from "../canonical-json.js";
import { remainderExact } from "../decimal.js";
import type { Dialect } from "./keywords.js";
import { compilePattern } from "./pattern.js";
import { STEP_KEYWORD } from "./prepare.js";

const require = createRequire(import.meta.url);

interface EngineOptions {
  dialect: Dialect;
  formats: Record<string, Format>;
  allErrors: boolean;
  /** Called each time that a subschema is applied. */
  onStep(): void;
}

/** An Ajv for one schema, so that two schemas with the same `$id` never meet. */
export function createEngine({ dialect, formats, allErrors, onStep }: EngineOptions): Ajv {
  const Engine: typeof Ajv = dialect === "7" ? Ajv : require(`ajv/dist/${dialect.slice(0, 4)}.js`);
  const regExp = Object.assign((source: string) => compilePattern(source), { code: "compilePattern" });
  const ajv = new Engine({
    allErrors,
    formats,
    strict: false,
    strictNumbers: true,
    logger: false,
    validateSchema: false,
    ownProperties: true,
    ignoreKeywordsWithRef: dialect === "7",
    code: { regExp, optimize: false },
  });
  for (const definition of [...EXACT_KEYWORDS, ...["anyOf", "oneOf", "contains"].map((name) => counting(ajv, name))])
    ajv.removeKeyword(String(definition.keyword)).addKeyword(definition);
  return ajv.addKeyword({
    keyword: STEP_KEYWORD,
    before: "$ref",
    code: ({ gen }) => void gen.code(_`${gen.scopeValue("func", { ref: onStep })}()`),
  });
}

/** Makes a keyword's error say how many of the errors before it came from its own subschemas. */
function counting(ajv: Ajv, keyword: string): CodeKeywordDefinition {
  return {
    ...(ajv.getKeyword(keyword) as CodeKeywordDefinition),
    error: {
      message: keyword,
      params: ({ errsCount, params }) =>
        _`{inner: ${new Name("errors")} - ${errsCount}, passing: ${params.passing ?? null}, min: ${params.min ?? null}, max: ${params.max ?? null}}`,
    },
  };
}

function keyword<Rule, Value>(
  name: string,
  type: "number" | "array" | undefined,
  compile: (rule: Rule) => (value: Value) => boolean,
): CodeKeywordDefinition {
  return {
    keyword: name,
    type,
    error: { message: name, params: ({ schemaCode }) => _`{rule: ${schemaCode}}` },
    code: (cxt) => cxt.pass(_`${cxt.gen.scopeValue("func", { ref: compile(cxt.schema) })}(${cxt.data})`),
  };
}

// Ajv's own comparison is quadratic in `uniqueItems` and trips on keys such as `constructor` and `valueOf`.
const EXACT_KEYWORDS = [
  keyword("const", undefined, (allowed) => isAmong([allowed])),
  keyword("enum", undefined, isAmong),
  keyword("uniqueItems", "array", (unique: boolean) => (items: unknown[]) => {
    return !unique || new Set(items.map(canonicalJson)).size === items.length;
  }),
  // In decimal, as the numbers were written: in binary, 19.99 is no multiple of 0.01.
  keyword("multipleOf", "number", (divisor: number) => (value: number) => remainderExact(value, divisor) === 0),
];

function isAmong(allowed: unknown[]): (value: unknown) => boolean {
  const isCompound = (value: unknown) => typeof value === "object" && value !== null;
  const simple = new Set(allowed);
  const compound = new Set(allowed.filter(isCompound).map(canonicalJson));
  return (value) => (isCompound(value) ? compound.size > 0 && compound.has(canonicalJson(value)) : simple.has(value));
}
