import { append } from "../../core/collections.js";
import type { NewEvent } from "../store.js";
import type { StoredEvent, StoredLabel } from "./event.js";
import type { KeyedLabel, StoredEvents } from "./rows.js";

/** Events and labels by their key. */
export class KnownEvents {
  readonly #events = new Map<string, StoredEvent[]>();
  readonly #labels = new Map<string, StoredLabel[]>();

  constructor({ events, labels }: StoredEvents) {
    for (const event of events) this.addEvent(event);
    for (const label of labels) this.addLabel(label);
  }

  addEvent(event: StoredEvent): void {
    append(this.#events, event.key, event);
  }

  addLabel(label: KeyedLabel): void {
    append(this.#labels, label.key, label);
  }

  withKey(key: string): StoredEvent[] {
    return this.#events.get(key) ?? [];
  }

  find({ key, subgraph }: NewEvent): StoredEvent | undefined {
    return this.#events.get(key)?.find((event) => event.subgraph === subgraph);
  }

  labelsOf(key: string): StoredLabel[] {
    return this.#labels.get(key) ?? [];
  }
}
