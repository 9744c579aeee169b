export interface ThreadSetup {
  file: string;
  role: "writer" | "reader";
}

/** An operation, "scrub" or "close". A message holds several, and their outcomes come back in the same order. */
export interface Request {
  name: string;
  args: unknown;
}
