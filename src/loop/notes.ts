import { sha256 } from "../core/hash.js";
import type { Caller, Notes } from "./api.js";
import type { Worker } from "./driver/worker.js";

const prefixOf = (name: string, { source, userId }: Caller) => sha256(JSON.stringify([source, userId, name]));

export function createNotes({ id: self, services }: Worker): Notes {
  return {
    save: ({ name, id, value, sessionId = "", lifeMs = Number.POSITIVE_INFINITY }, caller) =>
      services.store.saveBookmark({
        key: `${prefixOf(name, caller)}1${id}`,
        session_id: sessionId,
        run_id: JSON.stringify({ worker: self, value }),
        expiresAt: Date.now() + Math.min(lifeMs, services.current().idempotencyTtlMs),
      }),

    async list(name, caller) {
      const found = await services.store.readBookmark(`${prefixOf(name, caller)}*`);
      if (!found) return [];
      const { notes, workers }: { notes: string[]; workers: string[] } = JSON.parse(found.run_id);
      return notes.map((text) => {
        const { worker, value } = JSON.parse(text);
        return { value, isWriterAtWork: worker === self || workers.includes(worker) };
      });
    },
  };
}
