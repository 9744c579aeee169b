import type { ErrorObject } from "ajv";
import type { FieldError } from "../errors.js";
import { own } from "../json.js";
import { toPointer } from "../pointer.js";
import { clip, counted } from "../printable.js";

const MAX_ERRORS = 20;
const MAX_QUOTED = 200;

interface Finding extends FieldError {
  /** Set when the value is of the wrong type. */
  types?: string[];
}

const COMPARISONS: Record<string, string> = { ">": "above", ">=": "at least", "<": "below", "<=": "at most" };
const TYPES: Record<string, string> = { object: "an object", array: "an array", integer: "an integer", null: "null" };
const FORMAT_EXAMPLES: Record<string, string> = {
  "date-time": "2026-01-31T09:30:00Z",
  date: "2026-01-31",
  time: "09:30:00Z",
  phone: "+14155550123",
};

const mustBe = (types: string[]) => `must be ${types.map((type) => own(TYPES, type) ?? `a ${type}`).join(" or ")}`;

/** Ajv's errors in plain words. They quote the schema, and never the value. */
export function describeErrors(errors: ErrorObject[], customFormats?: Record<string, string>): FieldError[] {
  for (const { keyword, params } of errors)
    if (keyword === "format" && own(customFormats, params.format) === undefined)
      params.example = own(FORMAT_EXAMPLES, params.format);
  const described = new Map<string, FieldError>();
  for (const { path, message } of findings(errors)) {
    described.set(`${path}\n${message}`, { path, message });
    if (described.size === MAX_ERRORS) break;
  }
  return [...described.values()];
}

/** A union's error follows those of its branches, so the list is read from its end. */
function findings(errors: ErrorObject[]): Finding[] {
  const groups: Finding[][] = [];
  for (let end = errors.length - 1; end >= 0; end--) {
    const error = errors[end] as ErrorObject;
    const start = Math.max(0, end - (error.params.inner ?? 0));
    if (error.keyword === "anyOf" || (error.keyword === "oneOf" && !error.params.passing))
      groups.push([summarize(pathOf(error), findings(errors.slice(start, end)))]);
    // These two only repeat the errors before them.
    else if (error.keyword !== "if" && error.keyword !== "propertyNames") groups.push([describe(error)]);
    end = start;
  }
  return groups.reverse().flat();
}

/** Branches for other types of value say nothing useful, unless there are no others. */
function summarize(path: string, branches: Finding[]): Finding {
  const [first, ...others] = branches.filter((branch) => branch.path !== path || !branch.types);
  if (first === undefined) {
    const types = [...new Set(branches.flatMap((branch) => branch.types ?? []))];
    return { path, message: mustBe(types), types };
  }
  const reasons = new Set([first, ...others].map((each) => `${each.path.slice(path.length)} ${each.message}`.trim()));
  if (reasons.size === 1) return first;
  return { path, message: `fits none of the allowed forms (${clip([...reasons].join("; "), MAX_QUOTED)})` };
}

function pathOf({ instancePath, params, propertyName }: ErrorObject): string {
  const field = params.missingProperty ?? params.additionalProperty ?? params.unevaluatedProperty ?? propertyName;
  return field === undefined ? instancePath : instancePath + toPointer([field]);
}

function describe(error: ErrorObject): Finding {
  const { params, propertyName } = error;
  const path = pathOf(error);
  const message = propertyName === undefined ? wording(error) : `has a name that ${wording(error)}`;
  return { path, message, types: error.keyword === "type" ? [params.type].flat() : undefined };
}

function wording({ keyword, params, message }: ErrorObject): string {
  const bound = keyword.startsWith("min") ? "at least" : "at most";
  switch (keyword) {
    case "type":
      return mustBe([params.type].flat());
    case "required":
      return "is required";
    case "dependencies":
    case "dependentRequired":
      return `is required when "${params.property}" is given`;
    case "additionalProperties":
    case "unevaluatedProperties":
      return "is not a known field";
    case "false schema":
    case "not":
      return "is not allowed";
    case "const":
      return `must be ${clip(JSON.stringify(params.rule), MAX_QUOTED)}`;
    case "enum":
      return `must be one of ${clip(JSON.stringify(params.rule), MAX_QUOTED)}`;
    case "multipleOf":
      return `must be a multiple of ${params.rule}`;
    case "uniqueItems":
      return "must not have the same item twice";
    case "minimum":
    case "maximum":
    case "exclusiveMinimum":
    case "exclusiveMaximum":
      return `must be ${COMPARISONS[params.comparison]} ${params.limit}`;
    case "minLength":
    case "maxLength":
      return `must have ${bound} ${counted(params.limit, "character")}`;
    case "minProperties":
    case "maxProperties":
      return `must have ${bound} ${counted(params.limit, "field")}`;
    case "minItems":
    case "maxItems":
    case "items":
    case "additionalItems":
    case "unevaluatedItems":
      return `must have ${bound} ${counted(params.limit, "item")}`;
    case "contains":
      return `must have ${params.max === null ? `at least ${counted(params.min, "item")}` : `${params.min} to ${params.max} items`} of the required form`;
    case "pattern":
      return `must match the pattern ${clip(params.pattern, MAX_QUOTED)}`;
    case "format":
      return `must have the format "${params.format}"${params.example ? `, such as ${params.example}` : ""}`;
    case "oneOf":
      return "fits more than one of the allowed forms";
    default:
      return message ?? "is not valid";
  }
}
