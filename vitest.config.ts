import { resolve } from "node:path";
import { defineConfig } from "vitest/config";
import { isSqliteOfRuntime, standIn } from "./test/support/postgres-instead.mjs";

const isOnPostgres = process.env.TEST_STORE === "postgres";
const STAND_IN = "\0postgres-instead";
const pathOf = (name: string) => resolve(import.meta.dirname, name);

/** These lie beside their subjects, and run with the slow tests so that the rest stay quick on two cores. */
const LONG = [
  "cli/{chat,graph}",
  "cluster/{postgres,redis}",
  "console/proposals",
  "governance/{commands,equivalence,mining}",
  "graph/evidence/commands",
  "pages/{commands,servers}",
  "storage/graph/{catalogue,recount}",
  "storage/links/search",
].map((name) => `test/${name}.test.ts`);
/** Its fixtures are SQLite's files. */
const OF_SQLITE = ["test/storage/formats.test.ts"];
const notFast = ["test/{slow,package}/**", ...(isOnPostgres ? OF_SQLITE : LONG)];

export default defineConfig({
  plugins: isOnPostgres
    ? [
        {
          name: "postgres-instead",
          enforce: "pre",
          resolveId: (source, importer) => (isSqliteOfRuntime(source, importer) ? STAND_IN : null),
          load: (id) =>
            id === STAND_IN
              ? standIn(pathOf("src/storage/sql/postgres.ts"), pathOf("test/support/postgres-instead.mjs"))
              : null,
        },
      ]
    : [],
  test: {
    setupFiles: isOnPostgres ? ["test/support/on-postgres.ts"] : [],
    globalSetup: "test/support/build.ts",
    testTimeout: isOnPostgres ? 600_000 : 120_000,
    // Tests mostly wait, on threads, servers and the disk. The default leaves one of two cores unused.
    maxWorkers: "100%",
    hookTimeout: 60_000,
    projects: [
      { extends: true, test: { name: "fast", include: ["test/**/*.test.ts"], exclude: notFast } },
      { extends: true, test: { name: "package", include: ["test/package/*.test.ts"], testTimeout: 600_000 } },
      { extends: true, test: { name: "slow", include: ["test/slow/**/*.test.ts", ...LONG], testTimeout: 1_800_000 } },
    ],
  },
});
