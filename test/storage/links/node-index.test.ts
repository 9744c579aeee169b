import { describe } from "vitest";
import { nodeIndexOn } from "../../../src/runtime/ports.js";
import { databases } from "../adapters.js";
import { nodeIndexContract } from "./node-index-contract.js";

describe.each(databases)("the node index on $name", ({ create }) => {
  nodeIndexContract(async () => nodeIndexOn(await (await create())()));
});
