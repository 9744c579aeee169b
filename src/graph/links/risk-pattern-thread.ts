import { parentPort, workerData } from "node:worker_threads";
import { topRiskPatterns } from "./risk-patterns.js";

parentPort?.postMessage(topRiskPatterns(workerData.snapshot, workerData.search));
