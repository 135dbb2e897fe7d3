import { nextTurn } from "../../util/promises.js";
import { quoteName } from "../../util/sql-fragment.js";
import { childrenOf, type Schema } from "../../model/types/types.js";
import { parquetSchema } from "./parquet-schema.js";
import { sqlNames } from "../sql/sql-text.js";

/**
 * For files that DuckDB wrote with these SQL names: a function that gives a file its physical names and field ids, and
 * returns its new size. There is none where the files are right as they are.
 */
export async function columnLabeller(
  fields: Schema,
  names: readonly string[],
  withIds: boolean,
): Promise<((path: string) => Promise<number>) | undefined> {
  if (!withIds && hasPhysicalNames(fields, names)) return undefined;
  const { labelColumns } = await import("../parquet/footer-edits.js");
  const labels = parquetSchema(fields, withIds);
  return async (path) => {
    // The edit is synchronous, and a write can have thousands of files.
    await nextTurn();
    return labelColumns(path, labels);
  };
}

function hasPhysicalNames(fields: Schema, names: readonly string[]): boolean {
  return fields.every(({ physicalName, type }, index) => {
    const children = childrenOf(type);
    return names[index] === quoteName(physicalName) && hasPhysicalNames(children, sqlNames(children));
  });
}
