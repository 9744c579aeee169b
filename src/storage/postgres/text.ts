// PostgreSQL's text cannot hold NUL, and UTF-8 cannot hold half a surrogate pair. Both are stored behind an escape,
// so that every string comes back as it went in, and two ids that differ stay apart. JSON has neither, and is unchanged.
const ESCAPE = "\u0001";
const UNSTORABLE = new RegExp(`[\\0${ESCAPE}\\p{Surrogate}]`, "gu");
const ESCAPED = new RegExp(`${ESCAPE}([0-9a-f]{4})`, "g");

export const storedText = (text: string): string =>
  text.replace(UNSTORABLE, (unit) => ESCAPE + unit.charCodeAt(0).toString(16).padStart(4, "0"));

export const textFrom = (stored: string): string =>
  stored.includes(ESCAPE) ? stored.replace(ESCAPED, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))) : stored;
