// Names go into the footer after DuckDB has written the file, because DuckDB cannot write an empty name, or two names
// that differ only in case.

import { nextTurn } from "../../util/promises.js";
import { quoteName } from "../../util/sql-fragment.js";
import { walkFields } from "../../model/types/schema.js";
import { childrenOf, type Schema } from "../../model/types/types.js";
import { hasSpatial, parquetSchema } from "../js-parquet/parquet-schema.js";
import { sqlNames } from "../sql/sql-text.js";

/**
 * Returns a function that sets the physical names, field ids and annotations of lists and maps in a file that DuckDB
 * wrote with these SQL names, and gives the file's new size. Undefined if the files need no change.
 */
export async function columnLabeller(
  fields: Schema,
  names: readonly string[],
  withIds: boolean,
): Promise<((path: string) => Promise<number>) | undefined> {
  const hasGroups = [...walkFields(fields)].some(({ field: { type } }) => type.kind === "list" || type.kind === "map");
  if (!withIds && !hasGroups && hasPhysicalNames(fields, names) && !hasSpatial(fields)) return undefined;
  const { labelColumns } = await import("../parquet/footer/footer-edits.js");
  const labels = parquetSchema(fields, withIds);
  return async (path) => {
    // Yield to the event loop first, because the edit is synchronous and a write can have thousands of files.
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
