import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { AuditStore } from "../../src/audit/store.js";
import type { SubgraphConfig } from "../../src/graph/config.js";
import type { ProjectConfig } from "../../src/index.js";
import { openStore } from "../../src/runtime/store.js";
import { TABLES } from "../../src/storage/sql/copy.js";
import { call, refund, type ShopSetup, shop } from "../loop/shop.js";
import { defaultStore } from "../support/default-store.js";
import { payloadsIn } from "../support/records.js";
import { finalAnswer, isOnPostgres, withStore } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";

/** Opens a project's default store, as a command beside its server would. */
export async function onStore<T>(dir: string, work: (store: AuditStore) => Promise<T>): Promise<T> {
  const store = await openStore(dir, defaultStore(dir));
  try {
    return await work(store.audit);
  } finally {
    await store.close();
  }
}

/** `keys` are laid over those of its subgraph. */
export const fraudProject = (keys: Partial<SubgraphConfig> = {}): ProjectConfig => ({
  agents: { fraud: { input: { type: "object" }, subgraphs: ["fraud"] } },
  subgraphs: {
    fraud: {
      entities: { user: "input.user_id", device: "input.device_id" },
      features: {
        "device.orders_3h": { count: true, window: "3h" },
        "device.accounts": { distinct: "user", window: "30d" },
      },
      rules: [
        { name: "busy_device", condition: "device.orders_3h > 2", action: "risk_score += 30" },
        { name: "large_amount", condition: "input.amount > 1000", action: "risk_score += 30" },
        { name: "shared_device", condition: "device.accounts > 3", action: "risk_score += 10" },
      ],
      decide: [
        { when: "risk_score >= 50", decision: "decline" },
        { when: "risk_score >= 30", decision: "review" },
        { decision: "approve" },
      ],
      ...keys,
    },
  },
});

export const projectFolder = (project: object = fraudProject()) =>
  tempFolder({ "troika.yaml": JSON.stringify(project) });

const SEARCH = `const [folder, text] = process.argv.slice(1);
  console.log(JSON.stringify(fs.readdirSync(folder).filter((name) => fs.readFileSync(path.join(folder, name)).includes(text))))`;

function tablesHolding(dir: string, text: string): string[] {
  const selects = TABLES.map(
    ({ name }) => `SELECT '${name}' FROM ${name} t WHERE strpos(t::text, ?) + strpos(t::text, ?) > 0`,
  );
  return withStore(dir, (db) =>
    db
      .prepare<string[], string>(selects.join(" UNION "))
      .pluck()
      .all(...selects.flatMap(() => [text, Buffer.from(text).toString("hex")])),
  );
}

/**
 * The store's files that have the text in their bytes, and on PostgreSQL its tables. Compression may split it
 * there, so payloads are decoded too.
 * Closing a file here would drop this process's SQLite locks.
 */
export const filesHolding = (dir: string, text: string): string[] => [
  ...(isOnPostgres && !existsSync(join(dir, ".troika"))
    ? []
    : JSON.parse(execFileSync(process.execPath, ["-e", SEARCH, join(dir, ".troika"), text], { encoding: "utf8" }))),
  ...(isOnPostgres ? tablesHolding(dir, text) : []),
  ...(withStore(dir, payloadsIn).some((payload) => payload.includes(text)) ? ["payloads"] : []),
];

export const order = (user_id: string, more: object = {}) => ({
  agent: "fraud",
  input: { user_id, device_id: `device of ${user_id}`, amount: 10, ...more },
});

/** A support agent that looks an order up, refunds it once a person has approved, and says so. */
export const refundingShop = (more: Partial<ShopSetup> = {}) =>
  shop({
    script: ({ messages }) => {
      const last = messages.at(-1);
      if (last?.role === "user") return { text: "Let me look.", calls: [call("get_order")] };
      return last?.content?.includes('"get_order"') ? { calls: [refund(600)] } : "Your refund is on its way.";
    },
    service: ({ path }) => (path === "/refund" ? { refund_id: "RF77" } : { order_id: "ORD1", status: "delivered" }),
    tools: {
      get_order: { facts: [{ entity: "order", id: "result.order_id", attributes: { status: "result.status" } }] },
      refund: { approval: "args.amount > 500" },
    },
    ...more,
  });

export async function approvedRefund(store: Awaited<ReturnType<typeof shop>>, more: object = {}) {
  const waiting = await store.say("Please refund ORD1.", more);
  await store.runtime.operator.approve(waiting.approvals?.[0]?.id ?? "", { approved: true, by: "lead" });
  return finalAnswer(store.runtime, waiting.run_id);
}
