import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import type { CitationEdge } from "../../src/graph/citations/edges-file.js";
import type { TextQuery } from "../../src/graph/search/port.js";
import { testRuntime } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";

export const KEY = "the-key-of-an-operator-in-a-test";

export const EDGES: CitationEdge[] = [
  { article: "第二十五条", text: "消费者有权自收到商品之日起七日内退货，且无需说明理由。" },
  { article: "第五十五条", text: "经营者提供商品或者服务有欺诈行为的，应当增加赔偿。" },
  { article: "Article 9", text: "The consumer has 14 days to withdraw. Refunds follow without undue delay." },
].map((passage, at) => ({
  id: `e${at}`,
  status: "proposed",
  subgraph: "fraud",
  rule: "near_ring",
  weight: 0.5,
  document: "law.md",
  ...passage,
}));

/** A project whose decisions depend on links, and so on finding nodes. */
export const projectWith = (search?: object) =>
  tempFolder({
    "evidence.yaml": stringify({ edges: EDGES }),
    "troika.yaml": stringify({
      search,
      sources: { shop: { key: `${KEY}-shop` } },
      operators: { lead: { key: KEY, roles: ["analyst", "admin"] } },
      agents: { fraud: { input: { type: "object" }, subgraphs: ["fraud"] } },
      subgraphs: {
        fraud: {
          time: "input.at",
          entities: { user: "input.user", device: "input.device" },
          links: { uses: { source: "user", target: "device" } },
          traversals: { "user.ring": { mark: "fraud", target: "user", max_hops: 4 } },
          rules: [{ name: "near_ring", condition: "user.ring.found", action: "risk_score += 30" }],
          decide: [{ when: "risk_score >= 30", decision: "review" }, { decision: "approve" }],
        },
      },
    }),
  });

export async function serving(dir: string) {
  const runtime = await testRuntime(dir);
  const url = await runtime.serve({ port: 0 });
  const get = (path: string, key = KEY) =>
    fetch(`${url}/v1/admin/${path}`, { headers: { authorization: `Bearer ${key}` } });
  const json = async (path: string) => JSON.parse(await (await get(path)).text());
  return {
    ...runtime,
    url,
    get,
    json,
    search: (text: string, rest: Partial<Record<keyof TextQuery, string>> = {}) =>
      json(`search?${new URLSearchParams({ text, ...rest })}`),
    order: (user: string, device: string) =>
      runtime.invoke({ agent: "fraud", input: { user, device, at: "2025-03-01T10:00:00Z" } }),
  };
}

/** The way to a server, which a test can cut or stall. With no server behind it, it starts cut. */
export async function wayTo(target?: string) {
  let state: "open" | "cut" | "stalled" = target ? "open" : "cut";
  const sockets = new Set<Socket>();
  const kept = (socket: Socket) => {
    sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => sockets.delete(socket));
  };
  const server = createServer({ noDelay: true }, (socket) => {
    kept(socket);
    if (state === "cut") socket.destroy();
    if (state !== "open" || !target) return;
    socket.pipe(kept(connect({ port: Number(new URL(target).port), host: "127.0.0.1", noDelay: true }))).pipe(socket);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const set = (next: typeof state) => {
    state = next;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    set("cut");
    server.close();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, set };
}
