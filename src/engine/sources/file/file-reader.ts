import { createInterface } from "node:readline";
import { VarveError } from "../../../util/errors.js";
import type { Schema } from "../../../model/types/types.js";
import type { Relation } from "../../sql/conform.js";
import type { Session } from "../../duckdb/engine.js";
import { placeOfRow } from "../../sql/places.js";
import { HIDDEN, textLiteral } from "../../sql/sql-text.js";
import { bytesOf, type GroupMember, type InputFile } from "./file-bytes.js";
import type { InferredType } from "../infer/inferred-type.js";
import type { BadRows } from "../rejects/bad-rows.js";
import type { OriginalRows } from "../rejects/original-rows.js";

/** Given to a reader whose bad rows are set aside. Its rows then carry their numbers, as their fingerprints. */
export interface Rejects {
  readonly badRows: BadRows;
  /** The file's index among the source's files. */
  readonly part: number;
}

/** Reads one file, or one group of files. Each file format has an implementation. */
export interface FileReader {
  readonly file: InputFile;
  /** Infers the type of the file's rows, for a new table. */
  inferType(session: Session): Promise<InferredType>;
  relation(session: Session, schema: Schema): Promise<Relation>;
  /** For a reader with `Rejects`: the rows as they are in the file. Call `relation` first. */
  originals(session: Session): Promise<OriginalRows>;
  /** Words such as "Line 7" for the first row with this fingerprint. */
  locate?(session: Session, fingerprint: string): Promise<string>;
  /** A key that is equal for files that can be read as a group. Undefined for a file that must be read alone. */
  layout?(schema: Schema, host: Pick<Session, "scratch" | "signal">): Promise<string | undefined>;
  /** A reader of these files, which have this one's `layout`. */
  forGroup?(group: readonly GroupMember[]): FileReader;
  /**
   * Splits a group so that the files of each part write dates and numbers in the same format. Call it before
   * `relation`.
   */
  splitByTextFormat?(session: Session, schema: Schema): Promise<FileReader[]>;
  /** Rewrites DuckDB's error about this file for the user. Undefined if the error is not recognised. */
  reword?(message: string): Promise<string | undefined> | string | undefined;
}

/**
 * Numbering the rows of a text file would limit reading to one thread. So each row carries a hash of its content in
 * this column, and its number is looked up only if the row fails.
 */
export const FINGERPRINT = `${HIDDEN}fingerprint`;

/** The place of a text file's rows. Without `rejects` it has a fingerprint, which `FileSource` turns into words. */
export function placeInText(
  { name, path, rowOfLine }: InputFile,
  unit: "row" | "line",
  rejects: Rejects | undefined,
): Pick<Relation, "name" | "file" | "place" | "locator"> {
  const place = rejects
    ? placeOfRow(rowOfLine ? "row" : unit, FINGERPRINT, name, { file: name, part: rejects.part })
    : placeByFingerprint(FINGERPRINT, path);
  return { name, file: name, place, locator: FINGERPRINT };
}

export function placeByFingerprint(fingerprint: string, path: string): string {
  return `concat('${FINGERPRINT} ', ${fingerprint}, ${textLiteral(` ${path}`)})`;
}

/**
 * Sets `file`, and `line` or `row`, on an error whose message names this file. The number is taken from the start of
 * the message, as in "Line 7 of".
 */
export function withFilePlace<Failure>(error: Failure, name: string): Failure {
  if (!(error instanceof VarveError) || !error.message.includes(name)) return error;
  const [opening = "", unit, number] = /^(Line|Row) (\d+) of /.exec(error.message) ?? [];
  const isPlaced = unit !== undefined && error.message.startsWith(name, opening.length);
  return Object.assign(error, { file: name }, isPlaced && { [unit.toLowerCase()]: Number(number) });
}

/** The line number of the `nth` line that `counts` accepts, after the first `skipped` lines. */
export async function lineNumber(
  file: InputFile,
  skipped: number,
  nth: number,
  counts: (line: string) => boolean,
): Promise<number> {
  const input = bytesOf(file);
  const { linesBefore = 0 } = file;
  let [number, counted] = [0, 0];
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      if (++number > skipped && counts(line) && ++counted === nth) return linesBefore + number;
    }
    return linesBefore + skipped + nth;
  } finally {
    input.destroy();
  }
}
