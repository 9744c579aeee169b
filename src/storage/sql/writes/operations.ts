import { beginResend, deferWrite, noteUnderWay } from "./follow-up.js";
import { readPrecedents, reserve } from "./reserve.js";
import { openWrites, readWrite } from "./rows.js";
import { reportWrite, settleWrite } from "./settle.js";
import { markRestored, readWriteSwitch, switchWrites } from "./switch.js";

export const ledgerWrites = {
  reserve,
  settleWrite,
  reportWrite,
  beginResend,
  noteUnderWay,
  deferWrite,
  switchWrites,
  markRestored,
};

export const ledgerReads = { readPrecedents, readWrite, openWrites, readWriteSwitch };
