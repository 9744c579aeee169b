import fc from "fast-check";
import { expect, it } from "vitest";
import { decode, dictionaryIdOf, encodeHash, encodePayload, encodeSalt } from "../../src/storage/sql/codec/codec.js";
import { indexDictionary } from "../../src/storage/sql/codec/compress.js";

const NONE = Buffer.alloc(0);
const hex = (length: number) =>
  fc.string({ unit: fc.constantFrom(..."0123456789abcdef"), maxLength: length, size: "max" });
/** Few pieces, so that texts repeat themselves and their dictionaries. */
const piece = fc.oneof(
  fc.constantFrom('"', '":"', '","', '"amount":', '"amount_due":"', '"订单😀"', "-", "aaaaaaaa"),
  fc.uuid(),
  hex(70),
  fc.json({ maxDepth: 1 }),
);
const text = fc.array(piece, { maxLength: 40, size: "max" }).map((pieces) => pieces.join(""));

it("gives every payload back as it was, whatever the dictionary", () => {
  const property = fc.property(text, text, fc.nat(), (payload, words, id) => {
    for (const dictionary of [NONE, Buffer.from(words), Buffer.from(words + payload).subarray(0, -3)]) {
      const stored = encodePayload(payload, id, indexDictionary(dictionary));
      expect(dictionaryIdOf(stored)).toBe(id);
      expect(decode(stored, dictionary)).toBe(payload);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

it("gives a payload of megabytes back", () => {
  const payload = JSON.stringify(Array.from({ length: 100_000 }, (_, n) => ({ order: `订单 ${n}` })));
  const stored = encodePayload(payload, 0, indexDictionary(NONE));
  expect(stored.length).toBeLessThan(payload.length);
  expect(decode(stored, NONE) === payload).toBe(true);
});

it("halves a hash, and gives back even a hash or a salt that has been tampered with", () => {
  expect(encodeHash("ab".repeat(32))).toHaveLength(33);
  expect(encodeSalt("j3elPTJm0aZz2b2lML_vGw")).toHaveLength(17);
  for (const each of ["ab".repeat(32), "AB".repeat(32), "j3elPTJm0aZz2b2lML_vGw", "j3elPTJm0aZz2b2lML_vGx", "", "é"]) {
    for (const encode of [encodeHash, encodeSalt]) expect(decode(encode(each), NONE)).toBe(each);
  }
});

it("reads each kind of step as it was first stored", () => {
  const steps = Buffer.from(["030139", "1e00", "0531", "0422", `01${"ab".repeat(16)}`, "2f2e"].join(""), "hex");
  expect(decode(steps, Buffer.from('{"id":"'))).toBe('{"id":"31"abababab-abab-abab-abab-abababababab{"id":"31"a');
});

it("gives another text for a payload that is cut short, or whose dictionary is gone", () => {
  const payload = '{"decision":"approve","run":"01a2caff-3aef-7886-b463-f7fd17e1de66","again":{"decision":"approve"}}';
  const dictionary = Buffer.from('{"decision":"');
  const stored = encodePayload(payload, 1, indexDictionary(dictionary));
  expect(decode(stored, NONE)).toMatch(/^damaged:/);
  for (let length = 0; length < stored.length; length++)
    expect(decode(stored.subarray(0, length), dictionary)).toMatch(/^damaged:/);
});
