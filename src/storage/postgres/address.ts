import pg from "pg";
import { TroikaError } from "../../core/errors.js";

/** The address without its user, password and parameters, for messages. */
export function nameOf(address: string): string {
  try {
    // Without its escape, a /, ? or # in a password ends it early, and the rest of it would be shown as a name.
    if (/#|^[^/]*\/\/[^/?@]*:[^/?@]*[/?].*@/.test(address)) throw new Error("An escape is missing.");
    const { host, port, database } = new pg.Client({ connectionString: address });
    return `postgres://${host}:${port}/${database}`;
  } catch (error) {
    const { code, path } = error as NodeJS.ErrnoException;
    throw new TroikaError("BAD_STORE", {
      message: path
        ? `The store's address names ${path}, which cannot be read (${code}).`
        : "The store's address is not a URL.",
      hint: "Write postgres://user:password@host:5432/database. In a password, write / as %2F, ? as %3F and # as %23.",
    });
  }
}
