import { undici } from "../../core/lazy.js";
import type { ModelConfig } from "./config.js";
import type { Endpoint } from "./endpoint.js";
import { type Link, leanFetch } from "./http.js";

interface Provider extends Pick<Link, "mend" | "mendStream"> {
  create(config: ModelConfig, fetch: typeof globalThis.fetch): Endpoint;
  shortcut?(config: ModelConfig, link: Link, sdk: Endpoint): Endpoint["doGenerate"];
}

/** Loads the provider's library, and gives the model a pool of connections. */
export async function connect(config: ModelConfig): Promise<Endpoint & { close(): Promise<void> }> {
  const provider: Provider = await (config.provider === "anthropic" ? import("./anthropic.js") : import("./openai.js"));
  // The attempt's timeout and the run's deadline are the only limits: undici's own would cut a slow model short.
  const dispatcher = new (undici().Agent)({ headersTimeout: 0, bodyTimeout: 0 });
  const link = { dispatcher, options: config.options, mend: provider.mend, mendStream: provider.mendStream };
  const whole = provider.create(config, leanFetch(link, "whole"));
  const streamed = provider.create(config, leanFetch(link, "stream"));
  return {
    doGenerate: provider.shortcut?.(config, link, whole) ?? ((options) => whole.doGenerate(options)),
    doStream: (options) => streamed.doStream(options),
    close: () => dispatcher.destroy(),
  };
}
