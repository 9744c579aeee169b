/**
 * The wait that an answer's Retry-After asks for. A date is measured against the answer's own Date, since the two
 * machines' clocks may differ.
 */
export function retryAfterMs(header: (name: string) => string | null | undefined): number | undefined {
  const after = header("retry-after")?.trim() ?? "";
  const ms = /^\d+(\.\d+)?$/.test(after)
    ? Number(after) * 1000
    : httpDate(after) - (httpDate(header("date") ?? "") || Date.now());
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(0, Math.round(ms)), Number.MAX_SAFE_INTEGER);
}

/** Each of HTTP's three forms starts with the weekday. The oldest ends with the year, and means GMT too. */
function httpDate(text: string): number {
  if (!/^(mon|tue|wed|thu|fri|sat|sun)/i.test(text)) return Number.NaN;
  return Date.parse(/:\d\d \d{4}$/.test(text) ? `${text} GMT` : text);
}
