import { parseSchema, type SchemaSpec } from "../model/schema/schema-spec.js";
import { InputError } from "../util/errors.js";
import { createTable, type CreateTableOptions } from "./create.js";
import { withPropertyForNames } from "./load-definition.js";
import { resolveTable } from "./locate/in-catalog.js";
import { DEFAULT_FORMAT } from "../formats/providers.js";
import { catalogFor, isExistingTable, newTable } from "./locate/new-table.js";
import { withTableName } from "./shared/context.js";
import type { Table } from "./table.js";

export interface Creation {
  readonly table: Pick<Table, "location" | "format">;
  /** False if the table was there already. */
  readonly created: boolean;
  /** Sentences for the user, on what Varve chose for the table. */
  readonly notes: readonly string[];
}

/**
 * As `createTable`, for the command. Like `writeTable`, it takes the schema as text, and sets the property that the
 * columns' names need.
 */
export function createAndExplain(
  location: string,
  given: Omit<CreateTableOptions, "schema"> & { readonly schema: string },
): Promise<Creation> {
  const root = resolveTable(location, given);
  return withTableName(root, async () => {
    // `createTable` parses text too. Its type admits only objects, from which the type of the rows follows.
    const options = { ...given, schema: given.schema as unknown as SchemaSpec };
    const { format = DEFAULT_FORMAT } = given.catalog === undefined ? given : (await catalogFor(root, given))[0];
    const [{ properties }, notes] = withPropertyForNames(format, newTable(format, given, parseSchema(given.schema)));
    try {
      const table = await createTable(location, { ...options, properties, ifNotExists: false });
      return { table, created: true, notes };
    } catch (error) {
      if (!isExistingTable(error)) throw error;
      if (given.ifNotExists) return { table: await createTable(location, options), created: false, notes: [] };
      throw new InputError("A table is already here. To accept that, add --if-not-exists.", { code: "TABLE_EXISTS" });
    }
  });
}
