import { distinct } from "../../core/collections.js";
import { type Json, own } from "../../core/json.js";
import { Unknown } from "../cel/expression.js";
import { equal } from "../cel/values.js";
import type { EntityRef, EvalContext } from "../graph.js";
import { Inference } from "../rules/inference.js";
import type { Program } from "../rules/program.js";

const MAX_CHOICES = 256;

/** Each way to take one of the call's entities for every type that rules read. Undefined when there are too many. */
function choicesAmong(refs: EntityRef[], program: Program): Record<string, string>[] | undefined {
  let choices: Record<string, string>[] = [{}];
  for (const type of distinct(program.needs.flatMap(({ entities }) => entities))) {
    const ids = refs.flatMap(({ entity, id }) => (entity === type ? id : []));
    if (choices.length * ids.length > MAX_CHOICES) return undefined;
    if (ids.length > 0) choices = choices.flatMap((choice) => ids.map((id) => ({ ...choice, [type]: id })));
  }
  return choices;
}

/**
 * The scores and conclusions as a call's guards and approval see them: of the entities that the call acts on, so that a
 * model cannot lower a score by looking another up. One that is in doubt, or differs between them, is unknown.
 */
export function derivedValues(
  program: Program,
  context: EvalContext,
  refs: EntityRef[],
): Record<string, Json | Unknown> {
  if (program.targets.length === 0) return {};
  const inferences = choicesAmong(refs, program)?.map((focus) => new Inference(program, { ...context, focus })) ?? [];
  return Object.fromEntries(
    program.targets.map(({ name, initial }) => {
      const doubt = inferences.map(({ doubts }) => doubts.get(name)).find(Boolean);
      const [first, ...others] = inferences.map(({ output }) => own(output, name) ?? initial);
      const isOneValue = first !== undefined && others.every((value) => equal(value, first));
      return [
        name,
        doubt ?? (isOneValue ? first : new Unknown([], `${name} is not one value for all that the call names`)),
      ];
    }),
  );
}
