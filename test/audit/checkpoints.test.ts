import { hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { merkleTree, rootFrom } from "../../src/audit/seal/merkle.js";
import { signerFrom } from "../../src/audit/seal/signature.js";
import { RUNS_A_SEALING } from "../../src/audit/upkeep.js";
import { troika } from "../support/cli.js";
import { eventually, journalOf, testRuntime, withStore } from "../support/runtime.js";
import { filesHolding, fraudProject, order, projectFolder } from "./support.js";

const checkpointsIn = (dir: string) =>
  withStore(dir, (db) => db.prepare<[], string>("SELECT text FROM checkpoints").pluck().all()).map((text) =>
    JSON.parse(text),
  );

describe("the Merkle tree", () => {
  /** The definition in section 2.1 of RFC 6962. */
  function treeHash(leaves: string[]): Buffer {
    if (leaves.length < 2) return hash("sha256", leaves.length ? `\0${leaves[0]}` : "", "buffer");
    const split = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
    return hash(
      "sha256",
      Buffer.concat([Buffer.of(1), treeHash(leaves.slice(0, split)), treeHash(leaves.slice(split))]),
      "buffer",
    );
  }

  it("is that of RFC 6962, and a path proves its own leaf and no other", () => {
    for (let size = 0; size <= 19; size++) {
      const heads = Array.from({ length: size }, (_, seq) => ({ hash: "h", seq, session_id: "s" }));
      const root = treeHash(heads.map((head) => JSON.stringify(head))).toString("hex");
      expect(merkleTree(heads).root).toBe(root);
      for (const [index, head] of heads.entries()) {
        const { path } = merkleTree(heads, index);
        expect(rootFrom(head, index, size, path)).toBe(root);
        expect(rootFrom({ ...head, seq: 99 }, index, size, path)).not.toBe(root);
      }
    }
  });
});

describe("checkpoints", () => {
  it("come before their time on a busy server", async () => {
    const runtime = await testRuntime({ ...fraudProject(), audit: { checkpoint_every: "1d" } });
    const decide = (count: number) =>
      Promise.all(Array.from({ length: count }, (_, n) => runtime.invoke(order(`U${n}`))));
    for (let sent = 0; sent < RUNS_A_SEALING; sent += 100) {
      expect(checkpointsIn(runtime.dir)).toEqual([]);
      await decide(100);
    }
    await eventually(async () => expect(checkpointsIn(runtime.dir)).toHaveLength(1));
  });

  it("seal only what has changed, by themselves and at a clean close", async () => {
    const runtime = await testRuntime({ ...fraudProject(), audit: { checkpoint_every: "50ms" } });
    await Promise.all(["U1", "U2", "U3"].map((user) => runtime.invoke(order(user))));
    await eventually(async () => expect((await runtime.audit.verify()).unsealed_records).toBe(0));
    await runtime.close();
    const before = checkpointsIn(runtime.dir).length;
    const again = await testRuntime(fraudProject(), { dir: runtime.dir });
    await again.invoke(order("U4"));
    await again.close();

    expect(checkpointsIn(runtime.dir).slice(before)).toMatchObject([{ leaves: 1 }]);
  });

  it("have a private key that only its owner can read, and that is not in the store", async () => {
    const runtime = await testRuntime(fraudProject());
    await runtime.invoke(order("U1"));
    await runtime.close();
    const file = join(runtime.dir, ".troika", "audit.key");

    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(filesHolding(runtime.dir, readFileSync(file, "utf8").trim())).toEqual(["audit.key"]);
  });

  it("form one chain when several processes seal at once", async () => {
    const dir = projectFolder();
    const servers = [await testRuntime(dir), await testRuntime(dir)];
    const commands = Promise.all([1, 2].map(() => troika(["audit", "checkpoint", dir])));
    for (let round = 0; round < 15; round++) {
      await Promise.all(servers.map((server) => server.invoke(order(`U${round}`)).then(server.audit.checkpoint)));
    }

    expect((await commands).map(({ code }) => code)).toEqual([0, 0]);
    expect(await servers[0]?.audit.verify()).toMatchObject({ ok: true, runs: 30, unsealed_records: 0 });
  });

  it("go on under a new key that the old one signed, beside a running server", async () => {
    const runtime = await testRuntime(projectFolder());
    const early = await runtime.invoke(order("U1"));
    const { key: old = "" } = (await runtime.audit.checkpoint()) ?? {};
    const fresh = (await troika(["audit", "rotate-key", runtime.dir])).stdout.trim();
    await runtime.invoke(order("U2"));

    expect(await runtime.audit.checkpoint()).toMatchObject({ key: fresh });
    expect(fresh).not.toBe(old);
    expect((await runtime.audit.receipt(early.run_id)).checkpoint.key).toBe(old);
    for (const key of [old, fresh]) expect(await runtime.audit.verify({ keys: [key] })).toMatchObject({ ok: true });
    const stranger = signerFrom("22".repeat(32)).key;
    expect((await runtime.audit.verify({ keys: [stranger] })).faults).toMatchObject([{ kind: "key" }]);
    expect(journalOf(runtime.dir)).toContainEqual(expect.objectContaining({ action: "key_rotated" }));
    expect(readdirSync(join(runtime.dir, ".troika")).filter((name) => name.includes("key"))).toEqual(["audit.key"]);
  });

  it("stay good for a key that was handed out, and replaced before it had sealed anything", async () => {
    const runtime = await testRuntime(projectFolder());
    const first = (await troika(["audit", "key", runtime.dir])).stdout.trim();
    const fresh = (await troika(["audit", "rotate-key", runtime.dir])).stdout.trim();

    expect(await runtime.audit.verify({ keys: [first] })).toMatchObject({ ok: true, key: fresh });
    expect(readdirSync(join(runtime.dir, ".troika")).filter((name) => name.includes("key"))).toEqual(["audit.key"]);
  });

  it("take their key from the environment, and rotate there too", async () => {
    const [old, fresh] = ["33".repeat(32), "44".repeat(32)];
    const first = await testRuntime({ ...fraudProject(), audit: { key: old } });
    await first.invoke(order("U1"));
    await first.close();
    const second = await testRuntime(
      { ...fraudProject(), audit: { key: fresh, previous_key: old } },
      { dir: first.dir },
    );
    await second.audit.checkpoint();

    expect(await second.audit.verify({ keys: [signerFrom(old).key] })).toMatchObject({
      ok: true,
      key: signerFrom(fresh).key,
    });
    expect(existsSync(join(first.dir, ".troika", "audit.key"))).toBe(false);
  });

  it("stop when the key is lost, until an operator says so and the auditor trusts the new one", async () => {
    const runtime = await testRuntime(projectFolder());
    await runtime.invoke(order("U1"));
    const { key: old = "" } = (await runtime.audit.checkpoint()) ?? {};
    rmSync(join(runtime.dir, ".troika", "audit.key"));
    await runtime.invoke(order("U2"));

    await expect(runtime.audit.checkpoint()).rejects.toMatchObject({ hint: expect.stringContaining("--lost") });
    const fresh = (await troika(["audit", "rotate-key", runtime.dir, "--lost"])).stdout.trim();
    expect((await runtime.audit.verify({ keys: [old] })).faults).toMatchObject([{ kind: "key", checkpoint: 2 }]);
    expect(await runtime.audit.verify({ keys: [old, fresh] })).toMatchObject({ ok: true, unsealed_records: 0 });
  });
});
