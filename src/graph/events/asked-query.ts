import type { GraphAnswer, GraphQuery } from "../store.js";
import type { AskingEvent } from "./event.js";
import type { Position } from "./position.js";

/** One request of a batch. Each kind of read fills in its own part of the answer. */
export interface AskedQuery {
  query: GraphQuery;
  /** The query's events, as they are stored if they are. */
  events: AskingEvent[];
  position: Position;
  answer: GraphAnswer;
}

export const eventOf = ({ events }: AskedQuery, subgraph: string) =>
  events.find((event) => event.subgraph === subgraph);
