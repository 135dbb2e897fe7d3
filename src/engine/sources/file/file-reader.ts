import { createInterface } from "node:readline";
import type { Schema } from "../../../model/types/types.js";
import type { Relation } from "../../sql/conform.js";
import type { Session } from "../../duckdb/engine.js";
import { HIDDEN, textLiteral } from "../../sql/sql-text.js";
import { bytesOf, type InputFile } from "./file-bytes.js";
import type { InferredType } from "../infer/inferred-type.js";

/** One file, in one of the formats. */
export interface FileReader {
  readonly file: InputFile;
  /** Infers the type of the file's rows, for a new table. */
  inferType(session: Session): Promise<InferredType>;
  relation(session: Session, schema: Schema): Promise<Relation>;
  /** Words such as "Line 7" for the first row with this fingerprint. */
  locate?(session: Session, fingerprint: string): Promise<string>;
  /** DuckDB's complaint about this file, in the caller's terms. */
  reword?(message: string): Promise<string | undefined> | string | undefined;
}

/**
 * Numbering the rows of a text file would limit reading to one thread. So each row carries a hash of its content in
 * this column, and its number is looked up only if the row fails.
 */
export const FINGERPRINT = `${HIDDEN}fingerprint`;

/** A relation's `place`, which `FileSource` turns into words. */
export function placeByFingerprint({ path }: InputFile): string {
  return `concat('${FINGERPRINT} ', ${FINGERPRINT}, ${textLiteral(` ${path}`)})`;
}

/** The line number of the `nth` line that `counts` accepts, after the first `skipped` lines. */
export async function lineNumber(
  file: InputFile,
  skipped: number,
  nth: number,
  counts: (line: string) => boolean,
): Promise<number> {
  const input = bytesOf(file);
  let [number, counted] = [0, 0];
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      if (++number > skipped && counts(line) && ++counted === nth) return number;
    }
    return skipped + nth;
  } finally {
    input.destroy();
  }
}
