import { parquetMetadata, parquetSchema, type FileMetaData, type SchemaTree } from "hyparquet";
import { checkThrift } from "./thrift.js";
import { footerLength, MAX_FOOTER_BYTES, MIN_FILE_BYTES } from "./trailer.js";

/** Gives exactly these bytes of a file, or throws. */
export type ReadBytes = (offset: number, length: number) => Promise<Uint8Array>;

/**
 * A footer with its fields by name, as the Parquet library needs it to decode pages. That is more code to load than
 * thrift-footer.ts needs, and it rounds bounds. It throws a plain `Error`, whose message is the reason.
 */
export async function readNamedFooter(
  size: number,
  read: ReadBytes,
): Promise<{ metadata: FileMetaData; schema: SchemaTree }> {
  if (size < MIN_FILE_BYTES) throw new Error("it is cut off");
  const length = footerLength(await read(size - MIN_FILE_BYTES, MIN_FILE_BYTES));
  if (length > MAX_FOOTER_BYTES) throw new Error(`its footer is past the limit of ${MAX_FOOTER_BYTES} bytes`);
  const footer = new Uint8Array(await read(size - length, length));
  checkThrift(footer);
  const metadata = parquetMetadata(footer.buffer, { geoparquet: false });
  const counts = metadata.row_groups.map((group) => Number(group.num_rows));
  if (counts.some((rows) => !(rows >= 0)) || counts.reduce((a, b) => a + b, 0) !== Number(metadata.num_rows)) {
    throw new Error("its row counts disagree");
  }
  if (metadata.schema.slice(1).some(({ name }) => typeof name !== "string"))
    throw new Error("a column of its schema has no name");
  return { metadata, schema: parquetSchema(metadata) };
}
