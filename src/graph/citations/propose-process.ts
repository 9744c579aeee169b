import { once } from "node:events";
import { messageOf, TroikaError } from "../../core/errors.js";
import { type ProposalRequest, proposeCitations } from "./propose.js";

// The entry of the process in which a server proposes citations from one document.
process.on("disconnect", () => process.exit());
const [given] = (await once(process, "message")) as [ProposalRequest];
const answer = await proposeCitations(given).catch((error) => ({
  fault: error instanceof TroikaError ? { code: error.code, hint: error.hint } : {},
  message: messageOf(error),
}));
process.send?.(answer);
