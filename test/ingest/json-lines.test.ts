import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { read, refusal } from "./support.js";

const CLEAN = '{"order_id":"007","amount":1.234}\n{"order_id":1234567890123456789}\n{"order_id":" 订单","other":1}\n';

describe("JSON Lines", () => {
  it.each<[string, string | Uint8Array]>([
    ["nothing unusual", CLEAN],
    ["a byte-order mark, CRLF and empty lines", `\uFEFF${CLEAN.replaceAll("\n", "\r\n\r\n")}`],
    ["other letter case in keys", CLEAN.replaceAll("order_id", "orderId")],
    ["keys that change their case between lines", CLEAN.replace("order_id", "Order_ID")],
    ["gzip", gzipSync(CLEAN)],
  ])("with %s keeps its values as they are", async (_, content) => {
    expect((await read(content)).results).toEqual([
      { order_id: "007", amount: 1.234 },
      { order_id: "1234567890123456789" },
      { order_id: " 订单" },
    ]);
  });

  it("gives a value its field's type only where it lacks it", async () => {
    const content = `{"order_id":7,"amount":"1234.5","created_at":"14.03.2026 10:15"}
{"order_id":"","amount":null,"created_at":"2026-03-04T10:15:00.000+08:00"}
{"order_id":"A","amount":"n/a"}
{"order_id":["A"],"amount":true}`;
    expect((await read(content)).results).toEqual([
      { order_id: "7", amount: 1234.5, created_at: "2026-03-14T10:15:00Z" },
      { order_id: "", created_at: "2026-03-04T10:15:00.000+08:00" },
      'Line 3: "n/a" in column "amount" is not a number.',
      { order_id: ["A"], amount: true },
    ]);
    expect(await refusal('{"order_id":"A","created_at":"03/04/2026"}')).toContain("--date-order");
  });

  it("reports a bad line, and goes on", async () => {
    const content = '{"order_id":\n[1]\n{"order_id":"A","Order ID":"B"}\n{"order_id":"C"}\n';
    expect((await read(content, { name: "orders.jsonl" })).results).toEqual([
      expect.stringMatching(/^Line 1: .*not valid JSON/),
      "Line 2: the row is not a JSON object.",
      expect.stringMatching(/^Line 3: .*"order_id" twice/),
      { order_id: "C" },
    ]);
  });

  it.each(['[{"order_id":"A"}]', '[\n  {"order_id":"A"},\n  {"order_id":"B"}\n]\n'])(
    "is not the array %j",
    async (content) => {
      expect(await refusal(content)).toMatch(/not JSON Lines.*jq/);
    },
  );
});
