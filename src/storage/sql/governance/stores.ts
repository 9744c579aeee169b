import type { FeedbackStore } from "../../../governance/cases/feedback.js";
import type { ReportStore } from "../../../governance/reports/store.js";
import type { RolloutStore } from "../../../governance/rollout/store.js";
import type { Database } from "../database.js";
import { methodsFor } from "../port.js";
import {
  feedbackReads,
  feedbackWrites,
  reportScans,
  reportWrites,
  rolloutReads,
  rolloutScans,
  rolloutWrites,
} from "./operations.js";

export const rolloutStoreOn = (database: Database): RolloutStore => ({
  ...methodsFor(rolloutWrites, database.write),
  ...methodsFor(rolloutReads, database.read),
  ...methodsFor(rolloutScans, database.scan),
});

export const feedbackStoreOn = (database: Database): FeedbackStore => ({
  ...methodsFor(feedbackWrites, database.write),
  ...methodsFor(feedbackReads, database.read),
  readPlan: (hash) => database.read("readPlan", hash),
});

export const reportStoreOn = (database: Database): ReportStore => ({
  ...methodsFor(reportWrites, database.write),
  ...methodsFor(reportScans, database.scan),
});
