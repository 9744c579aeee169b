import { expect, it } from "vitest";
import { stringify } from "yaml";
import { readProject } from "../../../src/project/load.js";
import { compileProject, readSettings } from "../../../src/runtime/project/project.js";
import { tempFolder } from "../../support/temp.js";

const refund = (http, more = {}) => ({
  name: "refund",
  kind: "write",
  http: { url: "${PAY_URL}/refunds", ...http },
  parameters: { order_id: { type: "string" } },
  ...more,
});

/** As `troika check` does it, with no variable set. */
async function compile(...tools) {
  const models = { main: { provider: "openai-compatible", base_url: "http://127.0.0.1/v1", model: "m" } };
  const agents = { desk: { model: "main", tools: ["refund"] } };
  const folder = tempFolder({ "troika.yaml": stringify({ tools, models, agents }) });
  return compileProject(await readSettings(readProject(folder, { unsetVariables: "warn", env: {} })));
}
const problemsOf = (...tools) =>
  compile(...tools).then(
    () => [],
    (error) => error.problems,
  );

it.each([
  [{ url: "${PAY_URL}/orders/{orderid}" }, 5, "{orderid}", "order_id"],
  [{ headers: { "X-Key": "{idempotency-key}" } }, 7, "{idempotency-key}", "idempotency_key"],
  [{ fields: { to: ["{order_id}", "{user.email}"] } }, 9, "{user.email}", "user.id"],
  [{ fields: { order: "{{order_id}}" } }, 7, "{{order_id}}", "{order_id}"],
])("finds the faulty placeholder in %j, at its line", async (http, line, written, meant) => {
  expect(await problemsOf(refund(http))).toMatchObject([
    { file: "troika.yaml", line, message: expect.stringContaining(written), hint: expect.stringContaining(meant) },
  ]);
});

it("accepts unset variables, plain braces, and arguments from any part of a schema", async () => {
  const schema = { allOf: [{ $ref: "#/$defs/order" }], $defs: { order: { properties: { id: { type: "string" } } } } };
  const fields = { merchant: "${MERCHANT}", query: "{ order { id } }", next: "{{SESSION}}", id: "{id}" };
  expect(await problemsOf(refund({ fields }, { parameters: undefined, schema }))).toEqual([]);
});

it("makes a tool that names the user need one", async () => {
  const needsUser = async (url) => (await compile(refund({ url }))).shared.tools[0].auth_required;
  expect(await needsUser("${PAY_URL}/users/{user.id}")).toBe(true);
  expect(await needsUser("${PAY_URL}/orders/{order_id}")).toBe(false);
});

it("lets an argument be the key in a query, and not in a write", async () => {
  const http = { url: "${PAY_URL}/refunds/{idempotency_key}" };
  const parameters = { idempotency_key: { type: "string" } };
  const write = refund({}, { reconcile: "find" });
  const find = { name: "find", kind: "query", http };
  expect(await problemsOf(write, { ...find, parameters })).toEqual([]);
  expect(await problemsOf(write, find)).toEqual([]);
  expect(await problemsOf(refund(http, { parameters }))).toMatchObject([
    { message: expect.stringContaining("no argument can choose it") },
  ]);
});
