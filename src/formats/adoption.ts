import type { TableConfiguration } from "../model/table/configuration.js";

/** How the readers of a format, in any engine, treat Parquet files that were not written for a table. */
export interface Adoption {
  /** The Parquet annotations that some readers refuse or misread, by the names that `annotationOf` gives. */
  readonly unreadable: readonly string[];
  /** Whether a file may hold an `int` for a `long`, a `float` for a `double`, or a decimal with fewer digits. */
  readonly promotes: boolean;
  /** Whether readers match columns by a file's field ids, if it has any. A new table must then use its files' ids. */
  readonly usesFieldIds: boolean;
  /** The table properties that readers need to find the columns in a file that has no field ids. */
  propertiesFor(configuration: Pick<TableConfiguration, "schema" | "properties">): Record<string, string>;
}
