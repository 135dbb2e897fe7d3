import { DEFAULT_FORMAT } from "../formats/providers.js";
import { parseSchema, type SchemaSpec } from "../model/schema/schema-spec.js";
import { InputError, isExistingTable } from "../util/errors.js";
import { createTable, type CreateTableOptions } from "./create.js";
import { schemaWarning } from "./expected-schema.js";
import { resolveTable } from "./locate/in-catalog.js";
import { catalogFor, checkFormat, newTable, withPropertyForNames } from "./locate/new-table.js";
import { openContext, requireTable } from "./open.js";
import { withTableName } from "./shared/context.js";
import type { Table } from "./table.js";

export interface Creation {
  readonly table: Pick<Table, "location" | "format">;
  /** False if the table was there already. */
  readonly created: boolean;
  /** Sentences for the user, on what Varve chose for the table. */
  readonly notes: readonly string[];
  /** How the table that was there already contradicts the schema, if it does. */
  readonly warning?: string;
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
    const schema = parseSchema(given.schema);
    const { format = DEFAULT_FORMAT } = given.catalog === undefined ? given : (await catalogFor(root, given))[0];
    const [{ properties }, notes] = withPropertyForNames(format, newTable(format, given, schema));
    try {
      // `createTable` also parses a schema as text. Its type allows only objects, because the type of the rows is
      // inferred from them.
      const options = { ...given, schema: given.schema as unknown as SchemaSpec, properties, ifNotExists: false };
      return { table: await createTable(location, options), created: true, notes };
    } catch (error) {
      if (!isExistingTable(error)) throw error;
    }
    if (!given.ifNotExists)
      throw new InputError("A table is already here. To accept that, add --if-not-exists.", { code: "TABLE_EXISTS" });
    const context = await requireTable(root, given);
    checkFormat(context, given);
    const table = await openContext(context);
    return { table, created: false, notes: [], warning: schemaWarning(table, schema) };
  });
}
