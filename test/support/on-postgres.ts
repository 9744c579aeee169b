// With TEST_STORE=postgres, vitest loads this before each file: the server for the databases of default-store.ts.
import { afterAll } from "vitest";
import { startPostgres } from "./postgres.js";

const server = await startPostgres();
afterAll(() => server.remove());
process.env.TEST_POSTGRES = server.urlOf("postgres");
