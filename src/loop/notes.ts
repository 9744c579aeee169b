import { hashOf } from "../core/hash.js";
import type { Caller, Notes } from "./api.js";
import type { Worker } from "./driver/worker.js";

/** A caller's name for something, which no other caller can reach. */
export const callersName = (name: string, { source, userId }: Caller) => hashOf([source, userId, name]);

export function createNotes({ id: worker, services }: Worker): Notes {
  return {
    save: ({ name, id, value, sessionId, lifeMs = Number.POSITIVE_INFINITY }, caller) =>
      services.store.saveNote({
        name: callersName(name, caller),
        id,
        sessionId,
        worker,
        value: JSON.stringify(value),
        expiresAt: Date.now() + Math.min(lifeMs, services.current().idempotencyTtlMs),
      }),

    async list(name, caller) {
      const notes = await services.store.readNotes(callersName(name, caller));
      return notes.map((note) => ({
        value: JSON.parse(note.value),
        isWriterAtWork: note.isAlive || note.worker === worker,
      }));
    },
  };
}
