import { readFileSync, statSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { TroikaError } from "../core/errors.js";

const MAX_FILE_MB = 4;

const textOf = (bytes: Buffer) => new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");

/** A project's file as text with plain line ends. BAD_FILE calls it `name`, and offers `otherWay` for an encoding. */
export const readText = (path: string, name: string, maxMb = MAX_FILE_MB, otherWay?: string): string =>
  read(path, name, maxMb, textOf, otherWay);

export const readGzippedText = (path: string, name: string, maxMb: number, otherWay?: string): string =>
  read(path, name, maxMb, (bytes) => textOf(gunzipSync(bytes, { maxOutputLength: maxMb * 2 ** 20 })), otherWay);

export const readBytes = (path: string, name: string, maxMb: number): Buffer =>
  read(path, name, maxMb, (bytes) => bytes);

function read<T>(path: string, name: string, maxMb: number, decode: (bytes: Buffer) => T, otherWay = ""): T {
  const refuse = (what: string, hint: string) => new TroikaError("BAD_FILE", { message: `"${name}" ${what}.`, hint });
  const tooLarge = () => refuse(`is larger than ${maxMb} MB`, "Split it into several files.");
  try {
    const stats = statSync(path);
    if (!stats.isFile()) throw refuse("is not a file", "Add the file's name to the path.");
    if (stats.size > maxMb * 2 ** 20) throw tooLarge();
    return decode(readFileSync(path));
  } catch (error) {
    if (error instanceof TroikaError) throw error;
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA")
      throw refuse("is not UTF-8 text", `Save it as UTF-8. ${otherWay}`.trim());
    if (code === "ERR_BUFFER_TOO_LARGE") throw tooLarge();
    if (code?.startsWith("Z_")) throw refuse("is not a whole gzip file", "Compress or fetch it again.");
    if (code === "ENOENT")
      throw refuse("does not exist", "Check the path's spelling, and the folder that it starts from.");
    throw refuse(`cannot be read (${code})`, "Check its path and its permissions.");
  }
}
