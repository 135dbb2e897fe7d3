import type { FormatName } from "../../formats/format.js";
import { formatName, formatType } from "../../model/types/types.js";
import type { Cursor } from "../tokens/cursor.js";
import type { TableName } from "../tokens/token.js";
import { parseFormatName, parseProperties, parseText, parseType } from "./definitions.js";
import type { Parsers } from "./family.js";

export type LoadStatement = CopyInto | Convert;

export const LOADS: Parsers<LoadStatement> = {
  "COPY INTO": parseCopyInto,
  "CONVERT TO": parseConvert,
};

/** The statement of this name in Databricks. */
export interface CopyInto {
  readonly kind: "copy-into";
  readonly table: TableName;
  readonly from: string;
  readonly fileFormat: string | undefined;
  /** Paths within `from`. */
  readonly files: readonly string[] | undefined;
  readonly pattern: string | undefined;
  readonly formatOptions: Readonly<Record<string, string>>;
  readonly copyOptions: Readonly<Record<string, string>>;
}

export interface Convert {
  readonly kind: "convert";
  readonly format: FormatName;
  readonly folder: TableName;
  /** As the library spells a schema. */
  readonly partitionSchema: string | undefined;
}

function parseCopyInto(cursor: Cursor): CopyInto {
  const table = cursor.tableName();
  cursor.expect("FROM");
  if (cursor.sees("(")) cursor.fail("the path of a folder, since COPY INTO takes no query");
  const from = parseText(cursor);
  const fileFormat = cursor.accept("FILEFORMAT =") ? parseFormatName(cursor) : undefined;
  cursor.refuse("", "VALIDATE", "WITH");
  const files = cursor.accept("FILES =") ? cursor.parenthesizedList(() => parseText(cursor)) : undefined;
  const pattern = !files && cursor.accept("PATTERN =") ? parseText(cursor) : undefined;
  const formatOptions = cursor.accept("FORMAT_OPTIONS") ? parseProperties(cursor) : {};
  const copyOptions = cursor.accept("COPY_OPTIONS") ? parseProperties(cursor) : {};
  return { kind: "copy-into", table, from, fileFormat, files, pattern, formatOptions, copyOptions };
}

function parseConvert(cursor: Cursor): Convert {
  const format = cursor.sees("ICEBERG") ? "iceberg" : "delta";
  cursor.expect("DELTA|ICEBERG");
  const start = cursor.peek()?.start ?? 0;
  const folder = cursor.accept("PARQUET .")
    ? { parts: [cursor.identifier()], isPath: true, start }
    : cursor.tableName();
  // The statistics come with the footers, so there is nothing to save by leaving them out.
  cursor.accept("NO STATISTICS");
  const column = (): string => `${formatName(cursor.identifier())} ${formatType(parseType(cursor).type)}`;
  const columns = cursor.accept("PARTITIONED BY") ? cursor.parenthesizedList(column) : undefined;
  return { kind: "convert", format, folder, partitionSchema: columns?.join(", ") };
}
