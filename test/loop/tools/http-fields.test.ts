import { describe, expect, it } from "vitest";
import { mockService } from "../../support/mock-service.js";
import { context, transportsIn } from "./support.js";

async function send({ path = "", kind = "write", ...http }, args = {}, overrides = {}) {
  const { url, calls } = await mockService();
  const transport = await transportsIn().open("tool", { kind, http: { url: url + path, ...http } });
  const outcome = await transport.call(args, context(overrides));
  return { outcome, seen: calls[0] };
}
const pairsIn = (text) => [...new URLSearchParams(text)].map((pair) => pair.join("="));

describe("a form", () => {
  const args = { amount: 5, note: "a&b=c+好", metadata: { a: true }, items: [{ price: "p" }, { price: "q" }] };
  const pairs = ["amount=5", "note=a&b=c+好", "metadata[a]=true", "items[0][price]=p", "items[1][price]=q"];

  it("gives nested values in brackets, lists by index, and null as empty", async () => {
    const { seen } = await send({ body: "form" }, { ...args, coupon: null });
    expect(seen.headers["content-type"]).toBe("application/x-www-form-urlencoded");
    expect(pairsIn(seen.text)).toEqual([...pairs, "coupon="]);
  });

  it.each(["GET", "DELETE"])("is the query of a %s", async (method) => {
    const { seen } = await send({ body: "form", method, fields: { expand: ["x"] } }, { ...args, coupon: null });
    expect(pairsIn(seen.path.slice(1))).toEqual([...pairs, "expand[0]=x"]);
    expect(seen.text).toBe("");
  });

  it.each([
    { "metadata[key]": "x" },
    { "[metadata][key]": "x" },
    { metadata: { "key]": "x" } },
    { metadata: { "": { key: "x" } } },
    { tenant: "other" },
    { "tenant[0]": "other" },
  ])("refuses %j, which a server could read as a fixed field", async (bad) => {
    const http = { path: "/?tenant=ours", body: "form", fields: { metadata: { key: "ours" } } };
    expect(await send(http, bad)).toMatchObject({ outcome: { code: "BAD_ARGUMENTS" }, seen: undefined });
  });
});

describe("fields", () => {
  const fields = {
    reference: "{idempotency_key}",
    metadata: { key: "{idempotency_key}", by: "user {user.id}" },
    amount: { value: "{amount}", currency: "{currency}" },
    tags: ["{tag}", null, 1],
    reason: "{why}",
    next: "/done?id={{SESSION_ID}}",
  };
  const user = { userId: "u1" };

  it("keep each value's type, merge with the arguments, and send none twice", async () => {
    const args = { amount: 5, currency: "{why}", tag: { a: 1 }, why: false, metadata: { note: "n" }, other: 1 };
    expect((await send({ fields }, args, user)).seen.body).toEqual({
      reference: "key-1",
      metadata: { key: "key-1", by: "user u1", note: "n" },
      amount: { value: 5, currency: "{why}" },
      tags: [{ a: 1 }, null, 1],
      reason: false,
      next: "/done?id={SESSION_ID}",
      other: 1,
    });
  });

  it("are left out with the optional arguments that they hold", async () => {
    const { body } = (await send({ fields }, {}, user)).seen;
    expect(Object.keys(body)).toEqual(["reference", "metadata", "tags", "next"]);
    expect(body.tags).toEqual([null, 1]);
  });

  it.each([{ reference: "x" }, { metadata: { key: "x" } }, { metadata: null }, { tags: [] }, { reason: "x" }])(
    "cannot be replaced by %j",
    async (bad) => {
      expect(await send({ fields }, bad, user)).toMatchObject({ outcome: { code: "BAD_ARGUMENTS" }, seen: undefined });
    },
  );

  it("need an argument that stands within a text", async () => {
    const { outcome } = await send({ fields: { note: "For {order}" } });
    expect(outcome).toMatchObject({ code: "BAD_ARGUMENTS", message: 'The argument "order" is missing.' });
  });
});

describe("the key and the user", () => {
  const http = {
    path: "/{user.id}/{idempotency_key}?k={idempotency_key}",
    headers: { "PayPal-Request-Id": "{idempotency_key}", "X-For": "{user.id}", "Idempotency-Key": "{idempotency_key}" },
  };
  const caller = { idempotencyKey: "run:1", userId: "auth0|7" };
  const posing = { idempotency_key: "other:2", "user.id": "stranger" };

  it("come from the runtime in a write, whatever the arguments say", async () => {
    expect((await send(http, posing, caller)).seen).toMatchObject({
      path: "/auth0%7C7/run%3A1?k=run%3A1",
      headers: { "paypal-request-id": "run:1", "idempotency-key": "run:1", "x-for": "auth0|7" },
      text: "{}",
    });
  });

  it("let a query ask about another call's key, and never about another user", async () => {
    expect((await send({ ...http, kind: "query" }, posing, caller)).seen).toMatchObject({
      path: "/auth0%7C7/other%3A2?k=other%3A2",
      headers: { "paypal-request-id": "other:2", "idempotency-key": "run:1" },
    });
  });

  it("send nothing when there is no user", async () => {
    const sent = await send({ fields: { user: "{user.id}" } }, posing);
    expect(sent).toMatchObject({ outcome: { ok: false, ambiguous: false }, seen: undefined });
  });
});

it("does not open a URL that still holds a variable", async () => {
  const opening = transportsIn().open("tool", { http: { url: "${PAY_URL}/refunds" } });
  await expect(opening).rejects.toMatchObject({ code: "BAD_PROJECT", hint: expect.stringContaining("whole URL") });
});
