import { beginResend, deferWrite, noteUnderWay } from "./follow-up.js";
import { ensureProvenance, readProvenance } from "./provenance.js";
import { readPrecedents, reserve } from "./reserve.js";
import { openWrites, readWrite } from "./rows.js";
import { reportWrite, settleWrite } from "./settle.js";
import { markIfBehind, markRestored, readWriteSwitch, restoreOf, switchWrites } from "./switch.js";

export const ledgerWrites = {
  reserve,
  settleWrite,
  reportWrite,
  beginResend,
  noteUnderWay,
  deferWrite,
  switchWrites,
  markRestored,
  markIfBehind,
  ensureProvenance,
};

export const ledgerReads = { readPrecedents, readWrite, openWrites, readWriteSwitch, restoreOf, readProvenance };
