import { describe, expect, it } from "vitest";
import { reply } from "../../support/mock-service.js";
import { eventually, journalOf } from "../../support/runtime.js";
import { shop } from "../shop.js";
import { doesWhatIsSaid, desk as openDesk } from "./support.js";

describe("a cap", () => {
  const capped = (cap: object, service?: () => unknown) =>
    shop({
      script: doesWhatIsSaid,
      service,
      tools: { refund: { caps: [{ sum: "args.amount", max: 0.3, ...cap }] } },
    });

  it("that covers three refunds pays three of ten that arrive together, with exact sums", async () => {
    const desk = await capped({ by: "user.id", per: "day" });
    await Promise.all(Array.from({ length: 10 }, (_, n) => desk.say(`0.1 ORD${n}`, { user: { id: "U1" } })));
    expect(desk.service.calls).toHaveLength(3);
    await desk.say("0.1 ORD0", { user: { id: "U2" } });
    expect(desk.service.calls).toHaveLength(4);
  });

  it.each([
    ["an amount below zero", "-5 ORD1", { user: { id: "U1" } }],
    ["a user who is not known", "0.1 ORD1", {}],
  ])("refuses %s", async (_, message, more) => {
    const desk = await capped({ by: "user.id" });
    await desk.say(message, more);
    expect(desk.lastResults()[0].data.code).toBe("CAP_UNKNOWN");
  });

  it("gets back what a failed write reserved", async () => {
    const answers = [reply(400), {}];
    const desk = await capped({ by: "args.order_id" }, () => answers.shift());
    await desk.say("0.3 ORD1");
    await desk.say("0.3 ORD1");
    expect(desk.lastResults()[0].status).toBe("success");
  });

  it.each([
    [true, "CAP_EXCEEDED"],
    [false, undefined],
  ])("stays reserved for an unknown write until the verdict applied=%s", async (applied, code) => {
    const answers = [reply(500), {}];
    const desk = await capped({}, () => answers.shift());
    const { unknown_writes } = await desk.say("0.3 ORD1");
    await desk.say("0.1 ORD2");
    expect(desk.lastResults()[0].data.code).toBe("CAP_EXCEEDED");

    await desk.runtime.operator.resolveWrite(unknown_writes[0].id, { applied, by: "lead" });
    await eventually(() => expect(journalOf(desk.runtime.dir).at(-1).type).toBe("write_resolved"));

    await desk.say("0.3 ORD1");
    expect(desk.lastResults()[0].data.code).toBe(code);
  });
});

describe("two caps", () => {
  const cap = (more: object) => ({ sum: "args.amount", by: "args.order_id", ...more });

  it.each([
    ["with no names", [cap({ max: 100 }), cap({ max: 150 })]],
    ["of one name", [cap({ name: "refunds", max: 100 }), cap({ name: "refunds", max: 150 })]],
    [
      "whose days begin at different times",
      ["UTC", "Africa/Abidjan"].map((timezone) => cap({ max: 100, per: "day", timezone })),
    ],
  ])("%s count a write once", async (_, caps) => {
    const desk = await openDesk({ tools: { refund: { caps } } });
    const outcomes = [await desk.outcomeOf("60"), await desk.outcomeOf("40"), await desk.outcomeOf("1")];
    expect(outcomes).toEqual(["success", "success", "CAP_EXCEEDED"]);
  });

  it("of two tools are apart, however alike, unless they share a name", async () => {
    const once = { sum: "1", max: 1, by: "args.order_id" };
    const twin = { kind: "write", parameters: { order_id: { type: "string" } } } as const;
    const [own, shared] = [[once], [{ ...once, name: "gifts" }]];
    const desk = await openDesk({
      tools: {
        a: { ...twin, caps: own },
        b: { ...twin, caps: own },
        c: { ...twin, caps: shared },
        d: { ...twin, caps: shared },
      },
    });
    await desk.say("a, b, c, d");
    expect(desk.service.calls.map(({ path }) => path)).toEqual(["/a", "/b", "/c"]);
  });
});
