import fc from "fast-check";
import { expect, it } from "vitest";
import { keyTryLimiter } from "../../src/harness/traffic/key-tries.js";
import { grpcClient, serveAll } from "./protocols/support.js";
import { fraudProject, order, serve } from "./support.js";

const limits = { wrong_keys: { rate: 0.001, burst: 2 } };
/** The burst, and one for each of the project's three keys. */
const TRIES = 5;

it("stops an address that tries many keys, on every kind of route, and spares a key that it already uses", async () => {
  const { invoke, call, address, lines } = await serveAll(fraudProject({ limits }));
  await invoke("fraud", order);
  const statuses = [];
  for (let n = 0; n < TRIES; n++) statuses.push((await call("GET /v1/admin/me", { key: `wrong-${n}` })).status);

  expect(statuses).toEqual([401, 401, 401, 401, 429]);
  const [wrong, right] = [
    await invoke("fraud", order, { key: "x" }),
    await invoke("fraud", order, { key: "other-key" }),
  ];
  expect([wrong.status, Number(wrong.headers.get("retry-after")) > 900]).toEqual([429, true]);
  expect([right.status, right.body.detail]).toEqual([429, wrong.body.detail]);
  const { error } = await grpcClient(address)("Invoke", {}, { authorization: "Bearer wrong" });
  expect(error?.metadata.get("troika-code")).toEqual(["RATE_LIMITED"]);
  expect((await invoke("fraud", order)).status).toBe(200);
  expect(JSON.stringify(lines)).not.toContain("wrong-");
});

it("slows a client that keeps sending an old key, and shuts nobody else out", async () => {
  const { invoke } = await serve(fraudProject({ limits }));
  const statuses = [];
  for (let n = 0; n < 8; n++) statuses.push((await invoke("fraud", order, { key: "old" })).status);

  expect(statuses).toEqual([401, 401, 401, 429, 429, 429, 429, 429]);
  expect((await invoke("fraud", order)).status).toBe(200);
});

it("keeps apart the addresses behind a trusted proxy", async () => {
  const { call } = await serve(fraudProject({ limits, server: { trusted_proxies: ["127.0.0.1"] } }));
  const from = async (ip: string, key: string) =>
    (await call("GET /v1/admin/me", { key, headers: { "x-forwarded-for": ip } })).status;
  for (let n = 0; n < TRIES; n++) await from("192.0.2.1", `wrong-${n}`);

  expect([await from("192.0.2.1", "lead-key"), await from("192.0.2.2", "lead-key")]).toEqual([429, 200]);
});

function shareALimit(first: string, second: string): boolean {
  const limit = keyTryLimiter(() => 0);
  const attempt = (ip: string, key: string) => limit({ ip, key, isRight: false }, { rate: 1, burst: 1 }, 0);
  attempt(first, "a");
  try {
    attempt(second, "b");
    return false;
  } catch (error) {
    expect(error).toMatchObject({ code: "RATE_LIMITED" });
    return true;
  }
}

it("counts an IPv6 address as its /64, however it is written", () => {
  const half = fc.array(fc.constantFrom("0", "0", "1", "AB"), { minLength: 4, maxLength: 4 }).map((g) => g.join(":"));
  const shortened = (ip: string) => new URL(`http://[${ip}]`).hostname;
  fc.assert(
    fc.property(half, half, half, half, (network, other, host, neighbour) => {
      expect(shareALimit(`${network}:${host}`, shortened(`${network}:${neighbour}`))).toBe(true);
      expect(shareALimit(`${network}:${host}`, shortened(`${other}:${host}`))).toBe(network === other);
    }),
    { seed: 1 },
  );
  expect(shareALimit("::ffff:192.0.2.1", "192.0.2.1")).toBe(true);
  expect(shareALimit("::ffff:192.0.2.1", "::ffff:192.0.2.2")).toBe(false);
});
