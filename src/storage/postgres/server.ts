import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { Connection } from "./connection.js";
import { unavailable } from "./failures.js";

const TICK_MS = 250;
/** After this long without an answer, a new connection tells a busy server from one that has gone. */
const SUSPECT_MS = 1000;
const PROBE_TICKS = 12;

interface PoolSetup {
  size: number;
  settings: string;
  /** Ends a connection that has gone dead though the server answers others, as after a failover. */
  maxSilenceMs: number;
}

export type Pool = <T>(work: (connection: Connection) => Promise<T>) => Promise<T>;

/** The connections to one server. While it does not answer, callers are refused at once, and a probe keeps trying. */
export class Server {
  readonly #address: string;
  readonly #connections = new Map<Connection, PoolSetup>();
  readonly #watch = setInterval(() => this.#check(), TICK_MS).unref();
  #probe: Connection | undefined;
  #probeAt = 0;
  #silence: Error | undefined;

  constructor(address: string) {
    this.#address = address;
  }

  /** Connections are made when they are needed, and the one used last is used next. */
  pool(setup: PoolSetup): Pool {
    const inTurn = pLimit(setup.size);
    const idle: Connection[] = [];
    return (work) =>
      inTurn(async () => {
        if (this.#silence) throw unavailable(this.#silence);
        let connection = idle.pop();
        while (connection?.fault) connection = idle.pop();
        connection ??= await this.#connect(setup);
        connection.keepProcessAlive(true);
        try {
          return await work(connection);
        } finally {
          connection.keepProcessAlive(false);
          idle.push(connection);
        }
      });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#connections.keys()].map((connection) => connection.close()));
    clearInterval(this.#watch);
    this.#probe?.destroy(new Error("the store is closed"));
  }

  async #connect(setup: PoolSetup): Promise<Connection> {
    const connection = new Connection(this.#address);
    this.#connections.set(connection, setup);
    await connection.open(setup.settings).catch((error) => Promise.reject(unavailable(error)));
    return connection;
  }

  #check(): void {
    const now = performance.now();
    let isSuspect = this.#silence !== undefined;
    for (const [connection, { maxSilenceMs }] of this.#connections) {
      const silentMs = now - (connection.silentSince ?? now);
      if (silentMs > maxSilenceMs) connection.destroy(new Error(`no answer came for ${maxSilenceMs} ms`));
      if (connection.fault) this.#connections.delete(connection);
      else if (silentMs > SUSPECT_MS && now > this.#probeAt) isSuspect = true;
    }
    if (isSuspect && !this.#probe) void this.#sendProbe();
  }

  /** A refusal is an answer too: callers then get their own at once. */
  async #sendProbe(): Promise<void> {
    const probe = new Connection(this.#address);
    this.#probe = probe;
    probe.keepProcessAlive(false);
    const heard = [probe, ...this.#connections.keys()].map((connection) => ({
      connection,
      bytes: connection.bytesRead,
    }));
    let hasAnswered = false;
    const answered = probe
      .open()
      .catch(() => {})
      .then(() => {
        hasAnswered = true;
      });
    // In ticks, so that a pause of this process is not taken for the server's.
    for (let tick = 0; tick < PROBE_TICKS && !hasAnswered; tick++) {
      await Promise.race([answered, sleep(TICK_MS, undefined, { ref: false })]);
    }
    // A server that is too busy to take a connection in that time still says something on one.
    const isAlive = hasAnswered || heard.some(({ connection, bytes }) => connection.bytesRead > bytes);
    const silence = isAlive ? undefined : new Error("the server does not answer");
    this.#silence = silence;
    if (silence) for (const connection of [probe, ...this.#connections.keys()]) connection.destroy(silence);
    else if (hasAnswered) void probe.close();
    else probe.destroy(new Error("the probe is over"));
    this.#probe = undefined;
    this.#probeAt = performance.now() + SUSPECT_MS;
  }
}
