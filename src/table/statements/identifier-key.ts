import type { TableConfiguration } from "../../model/table/configuration.js";
import { dottedName, fieldsById } from "../../model/types/schema.js";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";

/** The table's identifier fields, as the key of a merge or a writer. Empty if it has none. */
export function identifierKey({ schema, identifierFields = [] }: TableConfiguration): string[] {
  return identifierFields.map((id) => {
    const { path } = fieldsById(schema).get(id)!;
    const column = dottedName(path);
    if (path.length === 1) return column;
    throw new UnsupportedError(
      `The identifier field ${quoted(column)} is inside a struct, and a key has only top-level columns. ` +
        "Merge with a condition in on.",
      { column },
    );
  });
}

export function requireIdentifierKey(configuration: TableConfiguration): string[] {
  const key = identifierKey(configuration);
  if (key.length > 0) return key;
  throw new InputError('The table had no identifier fields when it was opened. Name the columns, as in key: ["id"].');
}

/**
 * Throws if the identifier fields have changed, because changes made for one key would replace the wrong rows under
 * another.
 */
export function checkIdentifierKey(configuration: TableConfiguration, key: readonly string[]): void {
  if (JSON.stringify(identifierKey(configuration)) === JSON.stringify(key)) return;
  throw new InputError(
    `The table's identifier fields are no longer ${key.map((name) => quoted(name)).join(", ")}. Open it again, and make a new writer.`,
  );
}
