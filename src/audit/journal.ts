import { TroikaError } from "../core/errors.js";
import type { AuditStore, JournalPage, PageRequest, Place } from "./store.js";

/** The whole journal, or one session. The next page is read while this one is worked on. */
export async function* pagesOf(
  store: AuditStore,
  request: Omit<PageRequest, "after"> = {},
): AsyncGenerator<JournalPage> {
  const read = (after?: Place) => store.scanJournal({ ...request, after: after && placeOf(after) });
  let before: Place | undefined;
  for (let next: Promise<JournalPage> | undefined = read(); next; ) {
    const page: JournalPage = await next;
    const last = page.records.at(-1);
    // An id that is not valid text is not read back as it is stored, so the page after it would be the same again.
    if (last && last.session_id === before?.session_id && last.seq === before.seq) {
      throw new TroikaError("BAD_STORE", {
        message: `The journal cannot be read past record ${last.seq} of session ${last.session_id}.`,
        hint: "Restore the store from a backup.",
      });
    }
    before = last;
    // A session that has ended here may grow meanwhile, and its new records must not pass for the start of one.
    const place = last && !page.isCut ? { ...last, seq: Number.MAX_SAFE_INTEGER } : last;
    next = page.isLast ? undefined : read(place);
    // The reader may leave before it asks for that page.
    next?.catch(() => {});
    yield page;
  }
}

export const placeOf = ({ session_id, seq }: Place): Place => ({ session_id, seq });

export async function sessionOfRun(store: AuditStore, runId: string): Promise<string> {
  const sessionId = await store.sessionOfRun(runId);
  if (sessionId !== undefined) return sessionId;
  throw new TroikaError("NOT_FOUND", { message: "There is no such run.", hint: "Give the `run_id` of an answer." });
}
