// A series is a list of points in the order of (time, arrival), under levels of buckets that total them. Buckets are
// cut by their number of points, not by the clock, so a burst within one millisecond is divided like any other.
import assert from "node:assert";
import type { Sql } from "../sql.js";
import { addTotals, noTotals, type Totals } from "./aggregate.js";
import { LATEST } from "./events.js";
import type { Measure } from "./samples.js";

/** A bucket at level L is made with FAN_OUT^L points, and is split when it has twice as many. */
const FAN_OUT = 32;

export interface Tree {
  id: number;
  /** The top level of buckets. Points are level 0. */
  height: number;
}

export interface Point extends Totals {
  time: number;
  arrival: number;
}

/** What is totalled: times in (from, to], and arrivals up to `asOf`. */
interface Window {
  from: number;
  to: number;
  asOf: number;
}

/** From (time, arrival) up to, but without, (end_time, end_arrival). The spans of one level leave no gaps. */
interface Span {
  time: number;
  arrival: number;
  end_time: number;
  end_arrival: number;
}

/** The bounds of its points tell whether a window takes all of a bucket, none, or a part. */
interface Bucket extends Span, Totals {
  size: number;
  min_time: number;
  max_time: number;
  min_arrival: number;
  max_arrival: number;
}

const EVERYTHING: Span = { time: -LATEST, arrival: 0, end_time: LATEST, end_arrival: 0 };
const IN_SPAN = "(time, arrival) >= (?, ?) AND (time, arrival) < (?, ?)";
const spanValues = (span: Span) => [span.time, span.arrival, span.end_time, span.end_arrival];

const emptyBucket = ({ time, arrival, end_time, end_arrival }: Span): Bucket => ({
  time,
  arrival,
  end_time,
  end_arrival,
  size: 0,
  min_time: LATEST,
  max_time: -LATEST,
  min_arrival: LATEST,
  max_arrival: 0,
  ...noTotals(),
});

function absorb(bucket: Bucket, child: Point | Bucket): void {
  const isPoint = !("size" in child);
  addTotals(bucket, child);
  bucket.size += isPoint ? 1 : child.size;
  bucket.min_time = Math.min(bucket.min_time, isPoint ? child.time : child.min_time);
  bucket.max_time = Math.max(bucket.max_time, isPoint ? child.time : child.max_time);
  bucket.min_arrival = Math.min(bucket.min_arrival, isPoint ? child.arrival : child.min_arrival);
  bucket.max_arrival = Math.max(bucket.max_arrival, isPoint ? child.arrival : child.max_arrival);
}

const putPoint = (sql: Sql, { id }: Tree, { time, arrival, n, whole, nanos, low }: Point) =>
  sql.post("INSERT INTO points VALUES (?, ?, ?, ?, ?, ?, ?)", id, time, arrival, n, whole, nanos, low);

const putBucket = (sql: Sql, { id }: Tree, level: number, b: Bucket) =>
  sql.post(
    `INSERT INTO buckets VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
     ON CONFLICT (series, level, time, arrival) DO UPDATE SET
       end_time = excluded.end_time, end_arrival = excluded.end_arrival, size = excluded.size,
       min_time = excluded.min_time, max_time = excluded.max_time,
       min_arrival = excluded.min_arrival, max_arrival = excluded.max_arrival,
       n = excluded.n, whole = excluded.whole, nanos = excluded.nanos, low = excluded.low, high = excluded.high`,
    ...[id, level, b.time, b.arrival, b.end_time, b.end_arrival, b.size],
    ...[b.min_time, b.max_time, b.min_arrival, b.max_arrival, b.n, b.whole, b.nanos, b.low, b.high],
  );

const POINTS_IN_SPAN = `SELECT time, arrival, n, whole, nanos, value AS low, value AS high FROM points
  WHERE series = ? AND ${IN_SPAN} ORDER BY time, arrival`;
const BUCKETS_IN_SPAN = `SELECT * FROM buckets WHERE series = ? AND level = ? AND ${IN_SPAN} ORDER BY time, arrival`;

const readLevel = (sql: Sql, { id }: Tree, level: number, span: Span): Promise<(Point | Bucket)[]> =>
  level === 0
    ? sql.all<Point>(POINTS_IN_SPAN, id, ...spanValues(span))
    : sql.all<Bucket>(BUCKETS_IN_SPAN, id, level, ...spanValues(span));

/** Covers a span with new buckets, given all that the level below has in it. */
async function cover(sql: Sql, tree: Tree, level: number, span: Span, children: (Point | Bucket)[]) {
  let last = emptyBucket(span);
  const buckets = [last];
  for (const child of children) {
    if (last.size >= FAN_OUT ** level) {
      last.end_time = child.time;
      last.end_arrival = child.arrival;
      last = emptyBucket({ ...span, time: child.time, arrival: child.arrival });
      buckets.push(last);
    }
    absorb(last, child);
  }
  for (const bucket of buckets) await putBucket(sql, tree, level, bucket);
  return buckets;
}

/** Adds levels until the top one is short enough to be read whole. */
async function grow(sql: Sql, tree: Tree, top: (Point | Bucket)[]): Promise<void> {
  if (tree.height > 0 && top.length < 2 * FAN_OUT) return;
  tree.height++;
  await sql.post("UPDATE series SET height = ? WHERE id = ?", tree.height, tree.id);
  await grow(sql, tree, await cover(sql, tree, tree.height, EVERYTHING, top));
}

/** Fills a tree of height 0. */
export async function plant(sql: Sql, tree: Tree, points: Point[]): Promise<void> {
  points.sort((a, b) => a.time - b.time || a.arrival - b.arrival);
  for (const point of points) await putPoint(sql, tree, point);
  await grow(sql, tree, points);
}

const HOLDER = `FROM buckets WHERE series = ? AND level = ? AND (time, arrival) <= (?, ?)
  ORDER BY time DESC, arrival DESC LIMIT 1`;
const lower = (column: string) => `${column} = CASE WHEN ${column} <= ? THEN ${column} ELSE ? END`;
const raise = (column: string) => `${column} = CASE WHEN ${column} >= ? THEN ${column} ELSE ? END`;
const ADD_IF_ROOM = `UPDATE buckets SET size = size + 1, n = n + ?, whole = whole + ?, nanos = nanos + ?,
    ${[lower("min_time"), raise("max_time"), lower("min_arrival"), raise("max_arrival"), lower("low"), raise("high")]}
  WHERE series = ? AND level = ? AND (time, arrival) = (SELECT time, arrival ${HOLDER}) AND size + 1 < ?`;

export async function addPoint(sql: Sql, tree: Tree, point: Point): Promise<void> {
  await putPoint(sql, tree, point);
  const { id, height } = tree;
  const { time, arrival, n, whole, nanos, low } = point;
  const changes = [n, whole, nanos, time, time, time, time, arrival, arrival, arrival, arrival, low, low, low, low];
  for (let level = 1; level <= height; level++) {
    if (await sql.run(ADD_IF_ROOM, ...changes, id, level, id, level, time, arrival, 2 * FAN_OUT ** level)) continue;
    const full = await sql.get<Span>(`SELECT time, arrival, end_time, end_arrival ${HOLDER}`, id, level, time, arrival);
    assert(full, "a level of buckets has a gap");
    await cover(sql, tree, level, full, await readLevel(sql, tree, level - 1, full));
    if (level === height) await grow(sql, tree, await readLevel(sql, tree, level, EVERYTHING));
  }
}

/** The statements that give some of the totals. A feature seldom needs them all. */
function statementsFor(...wanted: (keyof Totals)[]) {
  const select = (each: (total: keyof Totals, fold: string) => string) =>
    wanted.map((total) => `${each(total, total === "low" ? "MIN" : total === "high" ? "MAX" : "SUM")} AS ${total}`);
  return {
    points: `SELECT ${select((total, fold) => `${fold}(${fold === "SUM" ? total : "value"})`)} FROM points
      WHERE series = ? AND ${IN_SPAN} AND time > ? AND time <= ? AND arrival <= ?`,
    buckets: `SELECT ${select((total, fold) => `${fold}(${total}) FILTER (WHERE is_all_in)`)},
        string_agg('[' || time || ',' || arrival || ',' || end_time || ',' || end_arrival || ']', ',')
          FILTER (WHERE NOT is_all_in) AS cut
      FROM (SELECT *, min_time > ? AND max_time <= ? AND max_arrival <= ? AS is_all_in FROM buckets
        WHERE series = ? AND level = ? AND ${IN_SPAN} AND max_time > ? AND min_time <= ? AND min_arrival <= ?) AS touched`,
  };
}

const STATEMENTS = {
  count: statementsFor("n"),
  distinct: statementsFor("n"),
  sum: statementsFor("whole", "nanos"),
  avg: statementsFor("n", "whole", "nanos"),
  min: statementsFor("low"),
  max: statementsFor("high"),
};

type Found = { [Total in keyof Totals]?: number | null } & { cut?: string | null };

/** Takes whole buckets where it can, and opens those that the window cuts. Gives the totals that the kind needs. */
export async function totalIn(sql: Sql, tree: Tree, kind: Measure["kind"], window: Window): Promise<Totals> {
  const { points, buckets } = STATEMENTS[kind];
  const bounds = [window.from, window.to, window.asOf];
  const totals = noTotals();
  async function add(level: number, span: number[]): Promise<void> {
    const found = await (level === 0
      ? sql.get<Found>(points, tree.id, ...span, ...bounds)
      : sql.get<Found>(buckets, ...bounds, tree.id, level, ...span, ...bounds));
    const { n, whole, nanos, low = null, high = null, cut } = found ?? {};
    const parts = JSON.parse(`[${cut ?? ""}]`) as number[][];
    // Where events came in no order, a read of the past cuts most buckets, and one pass over the points is cheaper.
    if (parts.length > FAN_OUT / 2) return add(0, span);
    addTotals(totals, { n: n ?? 0, whole: whole ?? 0, nanos: nanos ?? 0, low, high });
    for (const part of parts) await add(level - 1, part);
  }
  await add(tree.height, spanValues(EVERYTHING));
  return totals;
}
