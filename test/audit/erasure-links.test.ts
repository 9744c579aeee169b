import { describe, expect, it } from "vitest";
import { openStore, type Store } from "../../src/runtime/store.js";
import { defaultStore } from "../support/default-store.js";
import { testRuntime, withStore } from "../support/runtime.js";
import { filesHolding, fraudProject, onStore, order, projectFolder } from "./support.js";

const MARKER = "zq7-marker";
const by = "lead";
const user = (id: string) => ({ type: "user", id });
const uses = (id: string, device: string) => ({
  type: "uses",
  source: user(id),
  target: { type: "device", id: device },
  weight: 1,
});

async function linkedShop(load: (store: Store) => Promise<unknown>) {
  const project = fraudProject({
    links: { uses: { source: "user", target: "device" } },
    traversals: { "user.ring": { mark: "fraud", target: "user" } },
    rules: [{ name: "near_ring", condition: "user.ring.found", action: "risk_score += 30" }],
    patterns: [
      {
        name: "big",
        per: "user",
        sequence: [{ when: "input.amount > 100" }],
        cooldown_ms: 3_600_000,
        trigger_action: "risk_score += 1",
      },
    ],
  });
  const runtime = await testRuntime(projectFolder(project));
  const store = await openStore(runtime.dir, defaultStore(runtime.dir));
  await load(store).finally(() => store.close());
  const counts = (...tables: string[]) =>
    withStore(runtime.dir, (db) => tables.map((table) => db.prepare(`SELECT COUNT(*) FROM ${table}`).pluck().get()));
  return { runtime, counts };
}

describe("erasure among links and patterns", () => {
  it("leaves no row of the user in any of their tables", async () => {
    const { runtime, counts } = await linkedShop(async ({ links }) => {
      await links.importLinks({ links: [uses(MARKER, "old"), uses(MARKER, "kept")], by });
      await links.importLinks({ links: [uses(MARKER, "old")], remove: true, by });
      await links.importMarks({ marks: [{ entity: user(MARKER), mark: "fraud" }], by });
      await links.importPatterns({ patterns: [{ entity: user(MARKER), name: "ring", score: 1, evidence: [] }], by });
    });
    await runtime.invoke(order(MARKER, { amount: 500 }));
    const tables = [
      "nodes",
      "node_index",
      "links",
      "ended_links",
      "entity_marks",
      "risk_patterns",
      "firings",
      "timeline",
    ];
    expect(counts(...tables)).not.toContain(0);

    await runtime.audit.erase({ entity: "user", id: MARKER });

    expect(counts(...tables)).toEqual(tables.map(() => 0));
    expect(filesHolding(runtime.dir, MARKER)).toEqual([]);
  });

  it("finds a short id on the path of links behind another user's decision", async () => {
    const { runtime } = await linkedShop(async ({ links }) => {
      await links.importLinks({ links: [uses("Q7", "D")], by });
      await links.importMarks({ marks: [{ entity: user("Q7"), mark: "fraud" }], by });
    });
    await runtime.invoke(order("neighbour", { device_id: "D" }));
    expect(filesHolding(runtime.dir, "user:Q7")).not.toEqual([]);
    const erase = (includeMentions: boolean) => runtime.audit.erase({ entity: "user", id: "Q7", includeMentions });

    expect(await erase(false)).toMatchObject({ mentions: { sessions: 1 } });
    await erase(true);

    expect(filesHolding(runtime.dir, "user:Q7")).toEqual([]);
  });

  it("keeps the links of a user under a legal hold when their device is erased", async () => {
    const { runtime, counts } = await linkedShop(({ links }) =>
      links.importLinks({ links: [uses("held user", "D"), uses(MARKER, "D")], by }),
    );
    const subject = { entity: "user", id: "held user" };
    await onStore(runtime.dir, (store) => store.placeHold({ subject, reason: "A case", by }));

    expect(await runtime.audit.erase({ entity: "device", id: "D" })).toMatchObject({ held: 1 });

    expect(counts("nodes", "links")).toEqual([2, 2]);
    expect(filesHolding(runtime.dir, MARKER)).toEqual([]);
  });
});
