import assert from "node:assert";
import { together } from "../../../core/together.js";
import type { FeatureRows, Series, Sighting } from "../../../graph/features/rows.js";
import { type BulkInsert, keyedSelect } from "../bulk.js";
import type { Sql } from "../sql.js";
import { addPoints, fillTree } from "./buckets.js";

type Args<Name extends keyof FeatureRows> = Parameters<FeatureRows[Name]>[0];

const COLUMNS = "id, entity, subgraph, label, definition, height, used_at";
const OF_ENTITY = keyedSelect({ entity: "text" }, (k) => `SELECT ${COLUMNS} FROM series WHERE entity = ${k.entity}`);

export async function readSeries(sql: Sql, entities: string[]): Promise<Series[]> {
  const keys = entities.map((entity) => [entity]);
  const found = await sql.selectEach<[number, string, string, string, string, number, number]>(OF_ENTITY, keys);
  return found.flat().map(([id, entity, subgraph, label, definition, height, used_at]) => {
    return { id, entity, subgraph, label, definition, height, used_at };
  });
}

export const listSeries = (sql: Sql, subgraph: string) =>
  sql.all<Series>(`SELECT ${COLUMNS} FROM series WHERE subgraph = ?`, subgraph);

const SIGHTINGS: BulkInsert = { table: "sightings", columns: { series: "int", value: "text", time: "int" } };

const addSightings = (sql: Sql, series: number, sightings: Sighting[]) =>
  sql.insertAll(
    SIGHTINGS,
    sightings.map((sighting) => [series, ...sighting]),
  );

const NEAR = keyedSelect(
  SIGHTINGS.columns as Record<"series" | "value" | "time", "int" | "text">,
  (k) => `SELECT
    (SELECT MAX(time) FROM sightings WHERE series = ${k.series} AND value = ${k.value} AND time <= ${k.time}),
    (SELECT MIN(time) FROM sightings WHERE series = ${k.series} AND value = ${k.value} AND time > ${k.time})`,
);

export const readNearSightings = async (sql: Sql, keys: Args<"readNearSightings">) =>
  (await sql.selectEach<[number | null, number | null]>(NEAR, keys)).flat();

export async function createSeries(sql: Sql, built: Args<"createSeries">): Promise<Series> {
  const series = await sql.get<Series>(
    `INSERT INTO series (entity, subgraph, label, definition, height, used_at) VALUES (?, ?, ?, ?, 0, ?)
     RETURNING ${COLUMNS}`,
    ...[built.entity, built.subgraph, built.label, built.definition, Date.now()],
  );
  assert(series);
  await addSightings(sql, series.id, built.sightings);
  await fillTree(sql, series, built.points);
  return series;
}

export async function extendSeries(sql: Sql, additions: Args<"extendSeries">): Promise<void> {
  await together(
    additions.map(async ({ series: { id, height }, points, sightings }) => {
      await addSightings(sql, id, sightings);
      await addPoints(sql, { id, height }, points);
    }),
  );
}

export async function noteSeriesUse(sql: Sql, ids: number[]): Promise<void> {
  for (const id of ids) await sql.post("UPDATE series SET used_at = ? WHERE id = ?", Date.now(), id);
}

export async function dropSeries(sql: Sql, ids: number[]): Promise<void> {
  for (const id of ids) {
    for (const table of ["points", "buckets", "sightings"]) await sql.post(`DELETE FROM ${table} WHERE series = ?`, id);
    await sql.post("DELETE FROM series WHERE id = ?", id);
  }
}

export async function dropUnusedSeries(sql: Sql, usedBefore: number): Promise<boolean> {
  const unused = await sql.get<{ id: number }>("SELECT id FROM series WHERE used_at < ? LIMIT 1", usedBefore);
  if (unused) await dropSeries(sql, [unused.id]);
  return unused !== undefined;
}
