const CONTROL_OR_HIDDEN = /[^\P{Cc}\n\t]|[\u200b\u202a-\u202e\u2060-\u2069\u{e0000}-\u{e007f}]/gu;

/** Text from users and models must not move the cursor, retitle the window, reorder a line or hide words in it. */
export const printable = (text: string): string =>
  text.replace(CONTROL_OR_HIDDEN, (char) =>
    char.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );

export const clip = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;

/** To four digits, so that a rare event does not read as 0%. Null is a share of nothing. */
export const percent = (share: number | null): string =>
  share === null ? "none" : `${Number((100 * share).toPrecision(4))}%`;
