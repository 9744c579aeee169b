import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { copyBetween } from "../../src/runtime/store-copy.js";
import { fraudProject, order, projectFolder } from "../audit/support.js";
import { newDatabase } from "../storage/adapters.js";
import { times } from "../storage/graph/support.js";
import { troika } from "../support/cli.js";
import { PASSWORD, postgres, query } from "../support/postgres.js";
import { isOnPostgres, testRuntime, withStore } from "../support/runtime.js";
import { tempFolder } from "../support/temp.js";

const audit = { key: "5e".repeat(32) };
const project = (store: string) => {
  const { agents, subgraphs } = fraudProject();
  return projectFolder({ store, audit, subgraphs, agents: { fraud: { ...agents.fraud, deadline_ms: 50_000 } } });
};
const onDevice = (user: string) => order(user, { device_id: "D", note: "中\0😀" });
const FILE = "sqlite:.troika/troika.db";

describe.skipIf(isOnPostgres)("troika store", () => {
  it.skipIf(!postgres)("copies a project to PostgreSQL, where it goes on as before", async () => {
    const [before, url] = [await testRuntime(project(FILE)), await newDatabase()];
    const first = await before.invoke({ ...onDevice("U1"), idempotencyKey: "key" });
    await before.invoke(onDevice("U2"));
    await before.invoke(order("gone"));
    await before.audit.erase({ entity: "user", id: "gone" });
    await before.close();
    withStore(before.dir, (db) => db.prepare("INSERT INTO memories VALUES ('U1', 'k', ?)").run("a\0\u0001b"));

    const copied = await troika(["store", "copy", before.dir, "--to", url, "--json"]);

    expect(JSON.parse(copied.stdout)).toMatchObject({ runs: 3, events: 2 });
    expect(copied.stdout + copied.stderr).not.toContain(PASSWORD);
    const after = await testRuntime(project(url));
    expect(await after.invoke({ ...onDevice("U1"), idempotencyKey: "key" })).toEqual(first);
    expect(await after.listMemory("U1")).toEqual({ k: "a\0\u0001b" });
    const third = await after.invoke({ ...onDevice("U1"), sessionId: first.session_id });
    expect(third.output).toMatchObject({ decision: "review" });
    // The erased event's id and arrival are not given out again.
    expect(await query(url, "SELECT MAX(id) AS id, MAX(arrival) AS arrival FROM events")).toEqual([
      { id: "4", arrival: "4" },
    ]);
    await after.audit.checkpoint();
    expect(JSON.parse((await troika(["audit", "verify", after.dir, "--json"])).stdout)).toMatchObject({ ok: true });
    expect(await after.audit.replay()).toMatchObject({ diverged: 0 });
    await expect(copyBetween(before.dir, { to: url })).rejects.toThrow(/holds a store already/);
  });

  it.each(postgres ? ["SQLite", "PostgreSQL"] : ["SQLite"])(
    "backs %s up while it serves, and restores it",
    async (kind) => {
      const newStore = async () => (kind === "SQLite" ? FILE : newDatabase());
      const live = await testRuntime(project(await newStore()));
      await Promise.all(times(5, (n) => live.invoke(onDevice(`U${n}`))));
      await live.audit.checkpoint();
      const file = join(tempFolder(), "backup.db");
      let isBackedUp = false;
      const backup = troika(["store", "backup", live.dir, file, "--json"]).finally(() => {
        isBackedUp = true;
      });
      while (!isBackedUp) await live.invoke(onDevice("U0"));

      const { runs } = JSON.parse((await backup).stdout);
      expect(runs).toBeGreaterThan(5);
      expect([statSync(file).mode & 0o777, readdirSync(join(file, ".."))]).toEqual([0o600, ["backup.db"]]);
      const dir = project(await newStore());
      await copyBetween(dir, { from: `sqlite:${file}` });
      const restored = await testRuntime(dir);
      await restored.invoke(onDevice("U0"));
      expect(await restored.audit.verify()).toMatchObject({ ok: true, runs: runs + 1 });
      await expect(copyBetween(live.dir, { to: `sqlite:${file}` })).rejects.toThrow(/exists already/);
    },
  );

  it("marks a backup and not its original, and the backup verifies where it lies", async () => {
    const live = await testRuntime(project(FILE));
    await live.invoke(onDevice("U1"));
    await live.audit.checkpoint();
    const [file, next] = ["backup.db", "next.db"].map((name) => join(live.dir, ".troika", name));

    expect((await troika(["store", "backup", live.dir, file])).stdout).toContain("starts with writes stopped");

    const onBackup = project(`sqlite:${file}`);
    expect(JSON.parse((await troika(["audit", "verify", onBackup, "--json"])).stdout)).toMatchObject({ ok: true });
    expect((await troika(["store", "copy", onBackup, "--to", `sqlite:${next}`])).stdout).toMatch(
      /Writes are stopped: The store was restored from a backup of \d{4}-/,
    );
    expect((await troika(["writes", "status", live.dir])).stdout).toBe("Writes are allowed.\n");
  });

  it("takes another project's live store for a restore, and its own for a move", async () => {
    const live = await testRuntime(project(FILE));
    await live.invoke(onDevice("U1"));
    const from = `sqlite:${join(live.dir, ".troika/troika.db")}`;

    expect(await copyBetween(project(FILE), { from })).toMatchObject({ writes_enabled: false });
    expect(await copyBetween(live.dir, { from, to: `sqlite:${tempFolder()}/a.db` })).toMatchObject({
      writes_enabled: true,
    });
  });

  it("restores a store of release 1, and leaves its file as it was", async () => {
    const bytes = gunzipSync(readFileSync("test/fixtures/release-1/sqlite/troika.db.gz"));
    const { key } = JSON.parse(readFileSync("test/fixtures/release-1/sqlite/expected.json", "utf8"));
    const [folder, dir] = [tempFolder({ "old.db": bytes }), project(FILE)];

    const { stdout } = await troika(["store", "copy", dir, "--from", `sqlite:${folder}/old.db`]);

    expect(stdout).toMatch(/Writes are stopped: The store was restored from a copy whose journal ends at \d{4}-/);
    expect([readdirSync(folder), readFileSync(join(folder, "old.db")).equals(bytes)]).toEqual([["old.db"], true]);
    expect((await troika(["inbox", dir])).stdout).toContain("The store was restored.");
    expect(JSON.parse((await troika(["audit", "verify", dir, "--key", key, "--json"])).stdout)).toMatchObject({
      ok: true,
    });
  });

  it("refuses what is no store, and leaves nothing behind", async () => {
    const dir = project(FILE);
    const folder = tempFolder({ "notes.txt": "These are notes, and no database.".repeat(9), "empty.db": "" });
    await expect(copyBetween(dir, { to: `sqlite:${folder}/a.db` })).rejects.toThrow(/no store at/);
    await expect(copyBetween(dir, { from: "backup.db" })).rejects.toThrow(/sqlite: and the path/);
    await expect(copyBetween(dir, { from: `sqlite:${folder}/notes.txt` })).rejects.toThrow(/not a database/);
    await expect(copyBetween(dir, { from: `sqlite:${folder}/empty.db` })).rejects.toThrow(/no store at/);
    expect([readdirSync(dir), readdirSync(folder)]).toEqual([["troika.yaml"], ["empty.db", "notes.txt"]]);
  });
});
