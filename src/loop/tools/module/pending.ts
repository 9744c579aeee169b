/** What a function tool returns for a write that the service has accepted, and not yet done. */
export interface Pending {
  "troika/pending": true;
  /** The service's own name for the write, by which it is settled later. */
  ref?: string;
  /** What the model reads. */
  data?: unknown;
}

/** Says that the write is accepted, and not yet done. It is a plain object, so a project needs no package to write one. */
export const pending = ({ ref, data }: Pick<Pending, "ref" | "data"> = {}): Pending => ({
  "troika/pending": true,
  ref,
  data,
});
