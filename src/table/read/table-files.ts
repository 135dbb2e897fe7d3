import { liveRowCount, type DataFile } from "../../model/table/data-file.js";
import { formatValue } from "../../model/values/value-text.js";

/** One live data file. */
export interface TableFile {
  readonly location: string;
  /** The value of each partition field, as text. */
  readonly partition: Readonly<Record<string, string | null>>;
  readonly bytes: number;
  /** The number of rows stored in the file, including those marked as deleted. Old Delta tables do not record it. */
  readonly rows: number | undefined;
  /** The number of rows that are marked as deleted. Undefined if only reading the delete files would tell. */
  readonly rowsMasked: number | undefined;
}

export function toTableFile(file: DataFile): TableFile {
  const masked = file.deletes.length === 0 ? 0 : (file.rows ?? NaN) - liveRowCount(file);
  return {
    location: file.location,
    partition: Object.fromEntries(partitionTexts(file)),
    bytes: file.size,
    rows: file.rows,
    rowsMasked: Number.isNaN(masked) ? undefined : masked,
  };
}

export function partitionTexts({ spec, partition }: DataFile): Map<string, string | null> {
  return new Map(
    spec.fields.map(({ name, type }, index) => [
      name,
      partition[index] === null ? null : formatValue(type, partition[index]!),
    ]),
  );
}
