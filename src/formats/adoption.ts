import type { TableConfiguration } from "../model/table/configuration.js";

/** What a format's readers, in every engine, make of Parquet files that were not written for a table. */
export interface Adoption {
  /** The Parquet annotations that some of them refuse or misread, by the names that `annotationOf` gives. */
  readonly unreadable: readonly string[];
  /** Whether a file may hold an `int` for a `long`, a `float` for a `double`, or a decimal with fewer digits. */
  readonly promotes: boolean;
  /** Whether they go by a file's field ids, if it has any. A new table must then take its ids from its files. */
  readonly usesFieldIds: boolean;
  /** The properties with which they find the table's columns in a file that has no field ids. */
  propertiesFor(configuration: Pick<TableConfiguration, "schema" | "properties">): Record<string, string>;
}
