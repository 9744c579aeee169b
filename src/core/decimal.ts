// A number stands for the shortest decimal that prints it: 0.1 is one tenth. Each result here is the
// double nearest to the exact decimal answer. Ordinary amounts are scaled to integers; others use BigInt.

const POWERS = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];
const NANO = 1e9;
/** No two decimals of up to 15 digits share a double. */
const MAX_UNITS = 1e15;

/** The least power of ten that makes the value whole, or NaN, which fails every later range check. */
function scaleOf(value: number): number {
  for (const scale of POWERS) {
    const units = Math.round(value * scale);
    if (units / scale === value && Math.abs(units) < MAX_UNITS) return scale;
  }
  return Number.NaN;
}

/** units × 10^exponent */
type Decimal = Readonly<{ units: bigint; exponent: number }>;

const MAX_REMEMBERED = 256;
/** Many rules multiply the same average by their own constants. */
const remembered = new Map<number, Decimal>();

function toDecimal(value: number): Decimal {
  const known = remembered.get(value);
  if (known) return known;
  const [digits = "", exponent] = value.toExponential().split("e");
  const [whole, fraction = ""] = digits.split(".");
  const decimal = { units: BigInt(whole + fraction), exponent: Number(exponent) - fraction.length };
  if (remembered.size === MAX_REMEMBERED) remembered.clear();
  remembered.set(value, decimal);
  return decimal;
}

const toNumber = (units: bigint, exponent: number): number => Number(`${units}e${exponent}`);

/** The value in units of 10^exponent, with halves rounded away from zero. */
function unitsAt(value: Decimal, exponent: number): bigint {
  const shift = value.exponent - exponent;
  if (shift >= 0) return value.units * 10n ** BigInt(shift);
  const divisor = 10n ** BigInt(-shift);
  return (value.units + (value.units < 0n ? -divisor : divisor) / 2n) / divisor;
}

export function sumExact(values: readonly number[]): number {
  let scale = 1;
  let magnitude = 0;
  for (const value of values) {
    scale = Math.max(scale, scaleOf(value));
    magnitude += Math.abs(value);
  }
  if (magnitude * scale < MAX_UNITS) return values.reduce((sum, value) => sum + Math.round(value * scale), 0) / scale;
  if (!values.every(Number.isFinite)) return values.reduce((sum, value) => sum + value);
  const decimals = values.map(toDecimal);
  const exponent = decimals.reduce((least, decimal) => Math.min(least, decimal.exponent), 0);
  const units = decimals.reduce((sum, decimal) => sum + unitsAt(decimal, exponent), 0n);
  return toNumber(units, exponent);
}

export const addExact = (a: number, b: number): number =>
  Number.isSafeInteger(a) && Number.isSafeInteger(b) ? a + b : sumExact([a, b]);

export function multiplyExact(a: number, b: number): number {
  const scaleA = scaleOf(a);
  const scaleB = scaleOf(b);
  const units = Math.round(a * scaleA) * Math.round(b * scaleB);
  if (Number.isSafeInteger(units)) return units / (scaleA * scaleB) + 0;
  if (!Number.isFinite(a) || !Number.isFinite(b)) return a * b;
  const x = toDecimal(a);
  const y = toDecimal(b);
  return toNumber(x.units * y.units, x.exponent + y.exponent);
}

/** For finite numbers and a divisor other than zero. A quotient that never ends is cut at over 40 digits. */
export function divideExact(a: number, b: number): number {
  const scale = Math.max(scaleOf(a), scaleOf(b));
  if ((Math.abs(a) + Math.abs(b)) * scale < MAX_UNITS) return Math.round(a * scale) / Math.round(b * scale) + 0;
  const x = toDecimal(a);
  const y = toDecimal(b);
  return toNumber((x.units * 10n ** 60n) / y.units, x.exponent - y.exponent - 60);
}

/** For finite numbers and a divisor other than zero. The result has the sign of `a`. */
export function remainderExact(a: number, b: number): number {
  if (Number.isSafeInteger(a) && Number.isSafeInteger(b)) return (a % b) + 0;
  const x = toDecimal(a);
  const y = toDecimal(b);
  const exponent = Math.min(x.exponent, y.exponent);
  return toNumber(unitsAt(x, exponent) % unitsAt(y, exponent), exponent);
}

/** Rounds a finite number, halves away from zero: 1.005 gives 1.01 at two places. */
export function roundExact(value: number, places: number): number {
  const scale = POWERS[places] ?? Number.NaN;
  const scaled = value * scale;
  const units = Math.round(scaled);
  // Only near a half can the error of the binary product change the result.
  if (Math.abs(scaled) < 1e12 && Math.abs(scaled - units) < 0.49) return units / scale + 0;
  return toNumber(unitsAt(toDecimal(value), -places), -places);
}

/** A finite amount as two integers that a database can add up without error. Rounds to 9 places. */
export function splitAmount(value: number): [whole: number, nanos: number] {
  if (Number.isInteger(value)) return [value + 0, 0];
  const scale = scaleOf(value);
  if (!Number.isNaN(scale)) return [Math.trunc(value) + 0, (Math.round(value * scale) % scale) * (NANO / scale)];
  const nanos = unitsAt(toDecimal(value), -9);
  return [Number(nanos / BigInt(NANO)), Number(nanos % BigInt(NANO))];
}

/** The amount that sums of `splitAmount`'s parts stand for. The parts may differ in sign. */
export function joinAmount(whole: number, nanos: number): number {
  if (Number.isSafeInteger(Math.abs(whole) * NANO + Math.abs(nanos))) return (whole * NANO + nanos) / NANO;
  if (nanos === 0 || !Number.isFinite(whole)) return whole;
  return toNumber(BigInt(whole) * BigInt(NANO) + BigInt(nanos), -9);
}
