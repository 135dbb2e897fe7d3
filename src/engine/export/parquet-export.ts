import { UnsupportedError } from "../../util/errors.js";
import { newField } from "../../model/schema/schema-spec.js";
import { mapChildren, type Field, type Schema } from "../../model/types/types.js";
import { markSpatial } from "../../parquet/spatial-columns.js";
import { columnLabeller } from "../write/column-labels.js";
import type { Session } from "../duckdb/engine.js";
import { asEncoded, encodeVariants, hasVariant } from "../sql/variants.js";
import { finishParquet, inRowGroups, rowGroupOption, startParquet, writeRowGroups } from "../js-parquet/row-groups.js";
import { sqlNames, textLiteral } from "../sql/sql-text.js";

/** Writes the rows of a query, which has these columns under their SQL names, to a file. Returns their number. */
export async function exportParquet(session: Session, query: string, columns: Schema, path: string): Promise<number> {
  if (columns.length === 0) throw new UnsupportedError("The rows have no columns, which Parquet cannot store.");
  const fields = columns.map((field) => asExported(field));
  if (fields.some(({ type }) => hasVariant(type))) return exportVariants(session, query, fields, path);
  const [result] = await session.json(
    `COPY (${query}) TO ${textLiteral(path)} (FORMAT parquet, USE_TMP_FILE false, ${rowGroupOption(fields)})`,
  );
  const label = await columnLabeller(fields, sqlNames(columns), false);
  await label?.(path);
  return Number(result!.Count);
}

/** An export has the logical names. Other writers' files can hold nulls in NOT NULL columns, so only keys are required. */
export function asExported(field: Field, isKey = false): Field {
  const { name, type } = field;
  const inner = mapChildren(type, (child) => asExported(child, type.kind === "map" && child === type.key));
  return newField(name, inner, isKey);
}

/**
 * DuckDB cannot write a variant inside another value, and shreds one at the top into columns by its own guess. So it
 * only encodes each variant as its two byte strings, and the file is written here.
 */
async function exportVariants(session: Session, query: string, fields: Schema, path: string): Promise<number> {
  const { fileWriter } = await import("hyparquet-writer");
  const select = sqlNames(fields).map((name, index) => encodeVariants(name, fields[index]!));
  const batches = session.stream(
    `SELECT ${select.join(", ")} FROM (${query})`,
    fields.map((field) => asEncoded(field).type),
  );
  const parquet = await startParquet(fileWriter(path), fields, false, "SNAPPY");
  for await (const rows of inRowGroups(batches, fields.length)) await writeRowGroups(parquet, fields, rows);
  await finishParquet(parquet, fields, false);
  const { editFooter } = await import("../parquet/footer/footer-edits.js");
  // Encoding the footer again gives each variant its version.
  editFooter(path, (footer) => markSpatial(footer, parquet.schema));
  return Number(parquet.num_rows);
}
