/** Text from users and models must not move the cursor, retitle the window or reorder a line. */
export const printable = (text: string): string =>
  text.replace(
    /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;

/** To four digits, so that a rare event does not read as 0%. Null is a share of nothing. */
export const percent = (share: number | null): string =>
  share === null ? "none" : `${Number((100 * share).toPrecision(4))}%`;
