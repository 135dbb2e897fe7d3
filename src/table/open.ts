import { InputError } from "../model/errors.js";
import { naming } from "./context.js";
import { findTable, resolveLocation, TABLE_KEYS } from "./locate.js";
import { checkKeys, type TableOptions } from "./options.js";
import { Table } from "./table.js";

/**
 * Opens the Delta or Iceberg table in a folder, or the Iceberg table that a metadata file describes.
 * `Row` is your word for the type of its rows: it is not checked.
 */
export async function openTable<Row = Record<string, unknown>, Input = Row>(
  location: string | URL,
  options: TableOptions = {},
): Promise<Table<Row, Input>> {
  const root = resolveLocation(location);
  return naming(root, async () => {
    checkKeys(options, TABLE_KEYS, "openTable");
    const context = await findTable(root, options);
    if (!context) {
      throw new InputError("There is no table here: no _delta_log folder, and no Iceberg metadata.", {
        code: "TABLE_NOT_FOUND",
      });
    }
    return new Table<Row, Input>(context, (await context.format.load()).definition);
  });
}
