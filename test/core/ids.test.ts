import { expect, it } from "vitest";
import { clusteredIds } from "../../src/core/ids.js";

it("gives distinct UUIDs of version 4, and moves their first digits on every 32 and every 4,096", () => {
  const ids = Array.from({ length: 4 * 4096 }, clusteredIds());
  const prefixesOf = (some: string[], digits = 4) => new Set(some.map((id) => id.slice(0, digits))).size;

  expect(ids.filter((id) => !/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(id))).toEqual([]);
  expect(new Set(ids).size).toBe(ids.length);
  expect(prefixesOf(ids.slice(32, 64), 6)).toBe(1);
  expect(prefixesOf(ids.slice(0, 4096), 6)).toBeGreaterThan(1);
  expect(prefixesOf(ids.slice(0, 4096))).toBe(1);
  expect(prefixesOf(ids)).toBeGreaterThan(1);
});
