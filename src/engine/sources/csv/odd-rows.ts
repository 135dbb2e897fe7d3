// Rows that are not data: a header that comes again where files were joined, and a report's row of totals.
import { isDated, isNumeric, type Field, type Schema } from "../../../model/types/types.js";
import type { Session } from "../../duckdb/engine.js";
import { matchField } from "../../sql/conform.js";
import { textLiteral } from "../../sql/sql-text.js";
import { findRow } from "../file/file-groups.js";
import { FINGERPRINT, type FileReader } from "../file/file-reader.js";
import { isTotalLabel } from "../text/text-format.js";
import { looksLike } from "./names.js";

export interface NamedColumn {
  readonly sql: string;
  readonly field: Field;
}

/** SQL for whether a row has the names of the columns. Its first cell may have the byte-order mark of its own file. */
export function repeatsHeader(columns: readonly NamedColumn[]): string {
  const names = columns.map(({ field }) => textLiteral(field.name.trim()));
  const [first, ...others] = columns.map(({ sql }) => sql);
  const cells = [`trim(${first!}, ${textLiteral('\ufeff" ')})`, ...others.map((cell) => `trim(${cell})`)];
  return `CASE WHEN contains(${first!}, ${names[0]!}) THEN [${cells.join(", ")}] = [${names.join(", ")}] ELSE false END`;
}

/** Whether the names could be a row of the table. If so, a row that repeats them may be data, and is kept. */
export function namesFitTable(columns: readonly NamedColumn[], schema: Schema): boolean {
  return columns.every(({ field: { name } }) => {
    const type = matchField(schema, name)?.type;
    if (!type || looksLike(name)) return true;
    if (type.kind === "boolean") return /^([tfyn]|on|off)$/i.test(name);
    return isNumeric(type) ? /^[+-]?(nan|inf|infinity)$/i.test(name) : !isDated(type);
  });
}

/** A note for the user about the first row that is loaded although it may not be data. Undefined if there is none. */
export async function noteOnOddRow(
  session: Session,
  reader: FileReader,
  rows: string,
  columns: readonly NamedColumn[],
  schema: Schema,
): Promise<string | undefined> {
  const hasNumbers = schema.some(({ type }) => isNumeric(type));
  const label = `coalesce(${columns.map(({ sql }) => sql).join(", ")})`;
  const [odd] = await session.json(
    `SELECT * FROM (SELECT ${FINGERPRINT}, CASE WHEN ${repeatsHeader(columns)} THEN 'repeats the header'
      WHEN ${hasNumbers} AND ${isTotalLabel(label)} THEN 'looks like a row of totals' END AS doubt FROM (${rows}))
      WHERE doubt IS NOT NULL LIMIT 1`,
  );
  if (!odd) return undefined;
  const { where, name } = await findRow(session, reader, odd[FINGERPRINT] as string);
  return `${where} of ${name} ${odd.doubt as string}, and was loaded as data.`;
}
