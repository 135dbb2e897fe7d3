import { quoted, UnsupportedError } from "../../util/errors.js";
import { newField } from "../../model/schema/schema-spec.js";
import { walkFields } from "../../model/types/schema.js";
import { mapChildren, type Field, type Schema, type Type } from "../../model/types/types.js";
import { columnLabeller } from "./column-labels.js";
import type { Session } from "../duckdb/engine.js";
import { refuse } from "../sql/failures.js";
import { tag } from "../sql/places.js";
import { parquetSchema } from "./parquet-schema.js";
import { mapVariants } from "../sql/reshape.js";
import { inRowGroups, rowGroupOption, startParquet, writeRowGroups } from "./row-groups.js";
import { sqlNames, textLiteral } from "../sql/sql-text.js";

/** Writes the rows of a query, which has these columns under their SQL names, to a file. Returns their number. */
export async function exportParquet(session: Session, query: string, columns: Schema, path: string): Promise<number> {
  if (columns.length === 0) throw new UnsupportedError("The rows have no columns, which Parquet cannot store.");
  const fields = columns.map((field) => asExported(field));
  if ([...walkFields(fields)].some(({ field }) => field.type.kind === "variant"))
    return exportVariants(session, query, fields, path);
  const [result] = await session.json(
    `COPY (${query}) TO ${textLiteral(path)} (FORMAT parquet, USE_TMP_FILE false, ${rowGroupOption(fields)})`,
  );
  const label = await columnLabeller(fields, sqlNames(columns), false);
  await label?.(path);
  return Number(result!.Count);
}

/** An export has the logical names. Other writers' files can hold nulls in NOT NULL columns, so only keys are required. */
function asExported(field: Field, isKey = false): Field {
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
  const encoded = fields.map(asEncoded);
  const select = sqlNames(fields).map((name, index) =>
    mapVariants(name, fields[index]!.type, (variant) => encodeVariant(variant, fields[index]!)),
  );
  const batches = session.stream(
    `SELECT ${select.join(", ")} FROM (${query})`,
    encoded.map((field) => field.type),
  );
  const parquet = await startParquet(fileWriter(path), encoded, false, "SNAPPY");
  for await (const rows of inRowGroups(batches, fields.length)) await writeRowGroups(parquet, encoded, rows);
  // The annotation comes last, because the writer would encode an annotated column a second time.
  parquet.schema = parquetSchema(fields, false);
  await parquet.finish();
  return Number(parquet.num_rows);
}

const ENCODED: Type = {
  kind: "struct",
  fields: ["metadata", "value"].map((name) => newField(name, { kind: "binary" }, true)),
};

function asEncoded(field: Field): Field {
  return { ...field, type: field.type.kind === "variant" ? ENCODED : mapChildren(field.type, asEncoded) };
}

/** SQL can put values in a variant, such as intervals, for which Parquet's encoding has no type. */
function encodeVariant(variant: string, column: Field): string {
  const failure = refuse(
    textLiteral(
      `Column ${quoted(column.name)} holds a variant that Parquet cannot store.${tag({ column: column.name })}`,
    ),
  );
  return `CASE WHEN ${variant} IS NOT NULL THEN coalesce(TRY(variant_to_parquet_variant(${variant})), ${failure}) END`;
}
