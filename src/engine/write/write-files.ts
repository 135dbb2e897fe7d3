import type { NewFile } from "../../model/table/data-file.js";
import { walkFields } from "../../model/types/schema.js";
import { maxStagedBytes } from "../../storage/store.js";
import { writeBatch } from "./js-writer.js";
import { copyToFiles } from "./duckdb-writer.js";
import type { Session } from "../duckdb/engine.js";
import { checkStorable } from "../js-parquet/parquet-schema.js";
import { access } from "../sql/reshape.js";
import { sqlNames } from "../sql/sql-text.js";
import { asEncoded, encodeVariants } from "../sql/variants.js";
import { inRowGroups } from "../js-parquet/row-groups.js";
import { storedColumns, tableOrder, type Destination } from "./written-file.js";

/** Writes the rows of a query, which has the table's columns in order, as data files. */
export async function writeQuery(session: Session, query: string, destination: Destination): Promise<NewFile[]> {
  const { schema } = destination.configuration;
  checkStorable(storedColumns(destination.configuration));
  // DuckDB would write `fixed` as variable-length bytes, which other engines misread, and has no way to write a variant
  // that lies inside another value.
  const canCopy = ![...walkFields(schema)].some(
    ({ field: { type }, path }) => type.kind === "fixed" || (type.kind === "variant" && path.length > 1),
  );
  const order = destination.order ?? (canCopy ? undefined : tableOrder(destination));
  const terms = order?.terms((path) => access(schema, path)) ?? [];
  const ordered = terms.length > 0 ? `SELECT * FROM (${query}) ORDER BY ${terms.join(", ")}` : query;
  const mayOverflow = (destination.input?.bytes ?? Infinity) > maxStagedBytes(destination.store);
  if (canCopy && mayOverflow && session.canExchange) {
    const { canUploadEarly, copyAndUpload } = await import("./early-uploads.js");
    if (canUploadEarly(destination)) return copyAndUpload(session, ordered, destination);
    return (await import("./rounds.js")).copyInRounds(session, ordered, destination);
  }
  if (canCopy) return copyToFiles(session, ordered, destination);
  const files: NewFile[][] = [];
  const types = schema.map((field) => asEncoded(field).type);
  const columns = sqlNames(schema).map((name, index) => encodeVariants(name, schema[index]!));
  const batches = session.stream(`SELECT ${columns.join(", ")} FROM (${ordered})`, types);
  for await (const rows of inRowGroups(batches, schema.length)) files.push(await writeBatch(rows, destination));
  return files.flat();
}

/** Whether `writeBatch` can do all that the table asks: it has few codecs, applies no rules, and does not sort. */
export function canWriteBatch({ settings }: Destination): boolean {
  const { compression, rules = [], sortOrder = [] } = settings;
  return ["snappy", "uncompressed", undefined].includes(compression) && rules.length + sortOrder.length === 0;
}
