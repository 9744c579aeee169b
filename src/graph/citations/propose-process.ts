import { once } from "node:events";
import { messageOf, TroikaError } from "../../core/errors.js";
import { type Study, study } from "./propose.js";

// The entry of the process in which a server studies one document.
process.on("disconnect", () => process.exit());
const [given] = (await once(process, "message")) as [Study];
const answer = await study(given).catch((error) => ({
  fault: error instanceof TroikaError ? { code: error.code, hint: error.hint } : {},
  message: messageOf(error),
}));
process.send?.(answer);
