/**
 * Thrown by a function tool to say "I did nothing, and here is why". The model reads the message and the data.
 * With `retryAfterMs` it says "try later". After any other throw with no HTTP status, a write's outcome is unknown.
 */
export class ToolError extends Error {
  override readonly name: string = "ToolError";
  readonly data?: unknown;
  /** How long to wait before the same call can succeed. */
  readonly retryAfterMs?: number;

  constructor(message: string, options?: { data?: unknown; retryAfterMs?: number; cause?: unknown }) {
    super(message, options);
    this.data = options?.data;
    this.retryAfterMs = options?.retryAfterMs;
    // A subclass may take another name, and another copy of this package has another class.
    Object.defineProperty(this, BRAND, { value: true });
  }
}

const BRAND = Symbol.for("troika.ToolError");

export const isToolError = (thrown: unknown): thrown is ToolError =>
  typeof thrown === "object" && thrown !== null && (BRAND in thrown || Reflect.get(thrown, "name") === "ToolError");
