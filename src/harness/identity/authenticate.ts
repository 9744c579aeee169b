import { TroikaError } from "../../core/errors.js";
import { own } from "../../core/json.js";
import type { Credentials, Operator, RequestContext } from "../api.js";
import type { Current, HarnessConfig, Role } from "../config.js";
import { forbidden } from "../problem.js";
import { keyTryLimiter } from "../traffic/key-tries.js";
import { createIdentities, type Identities, type KeyHolder } from "./identity.js";

/** Says who is calling, and notes it on the request's context, or refuses. */
export function createAuthenticator(current: Current) {
  const identitiesByConfig = new WeakMap<HarnessConfig, Identities>();
  const limitKeyTries = keyTryLimiter();

  function identitiesOf(config: HarnessConfig): Identities {
    const identities = identitiesByConfig.get(config) ?? createIdentities(config);
    identitiesByConfig.set(config, identities);
    return identities;
  }

  function holderOf(config: HarnessConfig, { key, ip = "" }: Credentials): KeyHolder {
    const identities = identitiesOf(config);
    const holder = key ? identities.holderOf(key) : undefined;
    if (key) limitKeyTries({ ip, key, isRight: holder !== undefined }, config.limits.wrong_keys, identities.keyCount);
    if (holder) return holder;
    throw new TroikaError("UNAUTHENTICATED", {
      message: key ? "The key is not known." : "The request has no key.",
      hint: 'Send "Authorization: Bearer KEY", with a key from `sources` or, for /v1/admin, from `operators`.',
    });
  }

  return {
    source(context: RequestContext, { key, vouchedSource, ip }: Credentials) {
      const { config } = current();
      const { group, name } = vouchedSource ? { group: "sources", name: vouchedSource } : holderOf(config, { key, ip });
      const source = group === "sources" ? own(config.sources, name) : undefined;
      if (!source) throw forbidden(`"${name}" is not a source.`, "Call as one of the project's `sources`.");
      context.source = name;
      return { name, source };
    },

    user: (token: string) => identitiesOf(current().config).userOf(token),

    operator(context: RequestContext, credentials: Credentials, roles: readonly Role[]): Operator {
      const { config } = current();
      const { group, name } = holderOf(config, credentials);
      context[group === "sources" ? "source" : "operator"] = name;
      const operator = group === "operators" ? own(config.operators, name) : undefined;
      if (!operator) throw forbidden(`"${name}" is not an operator.`, "Use a key from the project's `operators`.");
      if (!roles.some((role) => operator.roles.includes(role)))
        throw forbidden(`This needs the role ${roles.join(" or ")}.`, `Add it to the \`roles\` of "${name}".`);
      return { name, roles: operator.roles };
    },
  };
}
