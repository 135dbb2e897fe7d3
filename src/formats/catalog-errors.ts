import { InputError, quoted } from "../util/errors.js";
import { formatTableName, type Name } from "./catalog.js";

export const shown = (name: Name): string => quoted(formatTableName(name));

export function exists(name: Name): InputError {
  return new InputError(`There is already a table ${shown(name)}.`, { code: "TABLE_EXISTS" });
}

export function noTable(name: Name): InputError {
  return new InputError(`There is no table ${shown(name)}.`, { code: "TABLE_NOT_FOUND" });
}

export function noNamespace(namespace: Name): InputError {
  return new InputError(`There is no namespace ${shown(namespace)}. CREATE NAMESPACE makes one.`);
}

export function gone(): InputError {
  return new InputError("The table has been dropped or renamed.", { code: "TABLE_NOT_FOUND" });
}

/** Throws unless the table's name includes a namespace. */
export function checkQualified(name: Name): void {
  if (name.length < 2) throw new InputError(`A table in a catalog is named NAMESPACE.TABLE, not ${shown(name)}.`);
}
