import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { signerFrom } from "../../src/audit/seal/signature.js";
import type { AuditStore, PageRequest } from "../../src/audit/store.js";
import { verify } from "../../src/audit/verify.js";
import { canonicalJson } from "../../src/core/canonical-json.js";
import type { JournalRecord } from "../../src/loop/journal/record.js";
import { PAGE } from "../../src/storage/sql/audit/scan.js";
import { ENCODERS, recordsWhere } from "../support/records.js";
import { testRuntime, withStore } from "../support/runtime.js";
import { approvedRefund, fraudProject, onStore, order, refundingShop } from "./support.js";
import { rehash, removeSession, TAMPERINGS } from "./tampering.js";

const recordsIn = (dir: string, where: string) => withStore(dir, (db) => recordsWhere(db, where));

/** Refunds, one of them waiting, a session with a snapshot, orders and an erased user, under several checkpoints. */
async function busyStore() {
  const store = await refundingShop();
  const { session_id: sessionId } = await approvedRefund(store, { user: { id: "ann" }, idempotencyKey: "first" });
  await store.runtime.audit.checkpoint();
  for (let turn = 0; turn < 2; turn++) await approvedRefund(store, { user: { id: "ann" }, sessionId });
  await store.say("Refund ORD1.");
  await store.restart(fraudProject());
  for (const user of ["U1", "U2", "U2", "U3"]) await store.runtime.invoke(order(user));
  await store.runtime.audit.erase({ entity: "user", id: "U3" });
  const { key = "" } = (await store.runtime.audit.checkpoint()) ?? {};
  await store.runtime.close();
  return { dir: store.runtime.dir, key };
}

describe("verify", () => {
  it("names the place of each kind of change, and raises no alarm once it is undone", async () => {
    const { dir, key } = await busyStore();
    const records = recordsIn(dir, "session_id IN (SELECT id FROM sessions WHERE erased_at IS NULL AND agent <> '')");
    const tables = ["records", "sessions", "runs", "snapshots", "tasks", "claims", "plans", "checkpoints", "seals"];
    withStore(dir, (db) =>
      db.exec(tables.map((name) => `CREATE TABLE kept_${name} AS SELECT * FROM ${name};`).join("")),
    );
    const restore = tables
      .map((name) => `DELETE FROM ${name}; INSERT INTO ${name} SELECT * FROM kept_${name};`)
      .join("");
    expect(withStore(dir, (db) => db.prepare("SELECT * FROM snapshots").all())).toHaveLength(1);

    await onStore(dir, async (store) => {
      for (const [name, tamper] of Object.entries(TAMPERINGS)) {
        const property = fc.asyncProperty(fc.constantFrom(...records), fc.nat(), async (record, pick) => {
          const place = withStore(dir, (db) => db.transaction(tamper)(db, record, pick));
          const { ok, faults } = await verify(store, { keys: [key] });
          withStore(dir, (db) => db.exec(`BEGIN; ${restore} COMMIT`));
          expect({ ok, faults }, name).toEqual({
            ok: false,
            faults: expect.arrayContaining([expect.objectContaining(place)]),
          });
        });
        await fc.assert(property, { seed: 4, numRuns: 6, endOnFailure: true });
      }
      expect(await verify(store, { keys: [key] })).toMatchObject({
        ok: true,
        runs: 8,
        erased_runs: 1,
        unsealed_records: 0,
      });
    });
  });

  it("goes by sequence and not by time: 200 appends at one instant, with unsorted keys, and a restart", async () => {
    vi.useFakeTimers({ toFake: ["Date", "performance"], now: Date.now() });
    onTestFinished(() => void vi.useRealTimers());
    const first = await testRuntime(fraudProject());
    const { session_id: sessionId } = await first.invoke(order("U0"));
    const input = (n: number) => ({
      z: n,
      é: { b: 1, a: [{ 10: 1, 9: 2 }] },
      user_id: "U0",
      amount: n,
      device_id: "D",
    });
    await Promise.all(
      Array.from({ length: 200 }, (_, n) =>
        first.invoke({ agent: "fraud", input: input(n), ...(n % 4 === 0 && { sessionId }) }),
      ),
    );
    await first.close();
    const second = await testRuntime(fraudProject(), { dir: first.dir });

    expect(new Set(recordsIn(first.dir, "true").map(({ at }) => at)).size).toBe(1);
    expect(await second.audit.verify()).toMatchObject({ ok: true, runs: 201 });
    expect(await second.audit.replay()).toMatchObject({ runs: 201, diverged: 0 });
  });

  it("raises no alarm beside a server that answers, seals and erases, with sessions that span pages", async () => {
    const runtime = await testRuntime({ ...fraudProject(), audit: { checkpoint_every: "20ms" } });
    const large = { note: "x".repeat(30_000) };
    const { session_id: sessionId } = await runtime.invoke(order("long"));
    for (let turn = 0; turn < 150; turn++) await runtime.invoke({ ...order("long", large), sessionId });
    let isBusy = true;
    const traffic = (async () => {
      for (let round = 0; round < 30; round++) {
        const others = Array.from({ length: 10 }, (_, n) => runtime.invoke(order(`user-${round}-${n}`)));
        await Promise.all([runtime.invoke({ ...order("long"), sessionId }), ...others]);
        if (round === 29) await runtime.audit.erase({ entity: "user", id: "long" });
      }
    })().finally(() => {
      isBusy = false;
    });

    do {
      expect((await runtime.audit.verify()).faults).toEqual([]);
      expect((await runtime.audit.replay()).differences).toEqual([]);
    } while (isBusy);
    await traffic;
  });

  it("raises no alarm when the session that ended a page grows before the next is read", async () => {
    const runtime = await testRuntime(fraudProject());
    // Each has three records, so the first page ends with a session.
    for (let n = 0; n <= PAGE.records / 3; n += 50)
      await Promise.all(Array.from({ length: 50 }, (_, at) => runtime.invoke(order(`U${n + at}`))));
    const grown: string[] = [];
    const growing = (store: AuditStore) => async (request: PageRequest) => {
      const page = await store.scanJournal(request);
      if (page.isLast || page.isCut) return page;
      const sessionId = page.records.at(-1).session_id;
      grown.push((await runtime.invoke({ ...order("again"), sessionId })).session_id);
      return page;
    };

    const { faults } = await onStore(runtime.dir, (store) => verify({ ...store, scanJournal: growing(store) }));

    expect(faults).toEqual([]);
    expect(grown).toHaveLength(1);
  });

  it("takes no tombstone but one that the journal's own key has signed", async () => {
    const runtime = await testRuntime(fraudProject());
    await runtime.invoke(order("U1"));
    await runtime.audit.checkpoint();
    const [record] = recordsIn(runtime.dir, "true") as [JournalRecord];
    const { session_id } = record;
    const statement = { format: "troika.tombstone.v1", session_id, at: 1, cause: "request", by: "x" };
    withStore(runtime.dir, (db) => {
      db.exec("UPDATE records SET payload = NULL, salt = NULL; UPDATE sessions SET erased_at = 1");
      db.prepare("INSERT INTO records VALUES (1000, ?, 4, NULL, 1, 'session_erased', 1, ?, ?, ?, ?)").run(
        ...[
          session_id,
          ENCODERS.digest(""),
          ENCODERS.hash(""),
          ENCODERS.salt(record.salt),
          ENCODERS.payload(canonicalJson(signerFrom("11".repeat(32)).sign(statement))),
        ],
      );
      rehash(db, record);
    });
    await runtime.audit.checkpoint();

    expect((await runtime.audit.verify()).faults).toMatchObject([{ kind: "erasure", session_id, seq: 4 }]);
  });

  it("says that it cannot see a removed last checkpoint, and sees it once it is given a copy", async () => {
    const runtime = await testRuntime(fraudProject());
    await runtime.invoke(order("U1"));
    await runtime.audit.checkpoint();
    const { session_id } = await runtime.invoke(order("U2"));
    expect((await runtime.audit.verify()).cannot_know.join()).toContain("No checkpoint covers 3 of the records");
    const copy = await runtime.audit.checkpoint();
    const copies = copy ? [copy] : [];
    withStore(runtime.dir, (db) => {
      removeSession(db, session_id);
      db.exec("DELETE FROM seals WHERE checkpoint = 2; DELETE FROM checkpoints WHERE number = 2");
    });

    const alone = await runtime.audit.verify();
    expect([alone.ok, alone.cannot_know.join()]).toEqual([true, expect.stringContaining("No copy of a checkpoint")]);
    expect((await runtime.audit.verify({ copies })).faults).toMatchObject([{ checkpoint: 2 }]);
    await runtime.invoke(order("U3"));
    await runtime.audit.checkpoint();
    expect((await runtime.audit.verify({ copies })).faults).toMatchObject([
      { message: "Checkpoint 2 differs from its copy." },
    ]);
  });
});
