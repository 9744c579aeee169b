import { z } from "zod";
import { readProjectKeys } from "../../project/load.js";
import { checkShape } from "../../project/shape.js";
import { type Config, projectConfig } from "../config.js";
import { reporting } from "./reporting.js";

/** Of troika.yaml, only this key has to be sound. */
export async function readSetting<Key extends keyof Config>(dir: string, key: Key): Promise<Config[Key]> {
  const source = readProjectKeys(dir, [key]);
  const shape: z.ZodType = z.strictObject({ [key]: projectConfig.shape[key] });
  return ((await reporting(source, (report) => checkShape(shape, source, report))) as Config)[key];
}
