import { canonicalJson } from "../../core/canonical-json.js";
import { distinct, sortedEntries } from "../../core/collections.js";
import { isObject, type Json, type JsonObject } from "../../core/json.js";
import { type Expression, Unknown } from "../cel/expression.js";
import { typeOfSchema } from "../cel/schema-types.js";
import { ANY } from "../cel/types.js";
import type { ConfidenceConfig, ToolFactsConfig } from "../config.js";
import type { Checker, Scope } from "../rules/checker.js";
import type { ToolShape } from "../spec.js";
import { type Claim, MAX_ENTITIES, MAX_LINKS } from "./facts.js";
import { idOf } from "./ids.js";

const MAX_VALUE_SIZE = 16_000;
const MAX_ID_LENGTH = 500;
export const ENTITY_FIELDS = ["id", "owner", "links", "consent"];

type Variables = Record<string, unknown>;
type Witness = Pick<Claim, "source" | "by" | "confidence">;

type ResultReader = (args: JsonObject, result: Json) => { claims: Claim[]; userId?: string };

function shortId(value: unknown): string | undefined {
  const id = idOf(value);
  return id !== undefined && id.length <= MAX_ID_LENGTH ? id : undefined;
}

const smallValue = (value: Json | Unknown): Json =>
  value instanceof Unknown || canonicalJson(value).length > MAX_VALUE_SIZE ? null : value;

function* itemsOf([level, ...deeper]: Expression[], variables: Variables): Generator<Variables> {
  if (!level) return yield variables;
  const found = level.evaluate(variables);
  if (found instanceof Unknown) return;
  const entries = Array.isArray(found) ? found.entries() : isObject(found) ? sortedEntries(found) : [];
  for (const [key, item] of entries) yield* itemsOf(deeper, { ...variables, parent: variables.item, key, item });
}

function compileFact(fact: ToolFactsConfig[number], outer: Scope, witness: Witness, at: Checker) {
  at.under("entity").entityType(fact.entity);
  let scope = outer;
  const levels = [fact.each ?? []].flat().map((source, depth) => {
    const place = Array.isArray(fact.each) ? at.under("each", depth) : at.under("each");
    const level = place.oneOf(source, scope, ["list", "object"], "a list or a map");
    scope = { ...outer, item: ANY, key: ANY, ...(depth > 0 && { parent: ANY }) };
    return level;
  });
  const id = at.under("id").id(fact.id, scope);
  const owner = fact.owner === undefined ? undefined : at.under("owner").id(fact.owner, scope);
  const attributes = sortedEntries(fact.attributes).map(([name, source]) => {
    const place = at.under("attributes", name);
    if (ENTITY_FIELDS.includes(name) && (name !== "consent" || fact.entity === "user")) {
      place.fault(`Rules already read "${name}" of this entity, so no attribute can have that name.`, "Rename it.");
    }
    return [name, place.expression(source, scope)] as const;
  });
  const links = sortedEntries(fact.links).map(
    ([type, source]) =>
      [type, at.under("links", type).oneOf(source, scope, ["string", "number", "list"], "an id or ids")] as const,
  );

  function claimOf(variables: Variables): Claim | undefined {
    const found = shortId(id.evaluate(variables));
    if (found === undefined) return undefined;
    const claim: Claim = { entity: fact.entity, id: found, ...witness };
    const ownerId = shortId(owner?.evaluate(variables));
    if (ownerId !== undefined) claim.owner = ownerId;
    else if (owner) claim.owner_missing = true;
    for (const [name, value] of attributes) {
      claim.attributes = Object.assign(claim.attributes ?? {}, { [name]: smallValue(value.evaluate(variables)) });
    }
    for (const [type, value] of links) {
      const ids = distinct([value.evaluate(variables)].flat().flatMap((each) => shortId(each) ?? []));
      if (ids.length > 0) claim.links = { ...claim.links, [type]: ids.slice(-MAX_LINKS) };
    }
    return claim;
  }
  return { levels, claimOf };
}

/** The items of a stranger's order are no one's, and still must not reach this user's prompt. */
export function linkSeenWith(claims: Claim[]): void {
  const owners = distinct(claims.flatMap(({ owner, owner_missing }) => owner ?? (owner_missing ? "" : [])));
  if (owners.length === 0) return;
  // Among several users' entities, it cannot be told whose they came with.
  for (const claim of claims) if (claim.owner === undefined) claim.seen_with = owners.length === 1 ? owners : [];
}

/** Compiles a tool's `facts` and `identifies`. */
export function compileResultReader(tool: ToolShape, confidence: ConfidenceConfig, at: Checker): ResultReader {
  const scope = { args: typeOfSchema(tool.schema), result: ANY };
  const source = tool.kind === "decision" ? "model" : "tool";
  const witness = { source, by: tool.name, confidence: confidence[source] } as const;
  const facts = (tool.facts ?? []).map((fact, index) => compileFact(fact, scope, witness, at.under("facts", index)));
  const identifies = tool.identifies === undefined ? undefined : at.under("identifies").id(tool.identifies, scope);
  if (identifies && source === "model") {
    at.under("identifies").fault("A decision tool cannot identify the user.", "Use a query tool, or a user's token.");
  }
  return (args, result) => {
    const claims: Claim[] = [];
    for (const { levels, claimOf } of facts) {
      for (const variables of itemsOf(levels, { args, result })) {
        if (claims.length >= MAX_ENTITIES) break;
        const claim = claimOf(variables);
        if (claim) claims.push(claim);
      }
    }
    linkSeenWith(claims);
    const userId = shortId(identifies?.evaluate({ args, result }));
    return userId === undefined ? { claims } : { claims, userId };
  };
}

/** The entities that one request names, each linked to the others. */
export function claimsOfEntities(ids: Record<string, string>, confidence: number): Claim[] {
  const named = sortedEntries(ids).filter(([, id]) => id.length <= MAX_ID_LENGTH);
  return named.map(([entity, id]) => {
    const links = named.flatMap(([type, other]) => (type === entity ? [] : [[type, [other]]]));
    return { entity, id, source: "harness", confidence, ...(links.length > 0 && { links: Object.fromEntries(links) }) };
  });
}
