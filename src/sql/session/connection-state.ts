import type { Name } from "../../formats/catalog.js";
import type { Schema } from "../../model/types/types.js";
import type { TableName, Token } from "../tokens/token.js";
import { Settings } from "./settings.js";

/** A temporary view. */
export interface TemporaryView {
  readonly name: string;
  readonly columns: Schema;
  /** Its query in DuckDB's SQL, in which each table's name is one token that has `table`. */
  readonly tokens: readonly Token[];
  /** The tables and views that it reads, with the columns that each had when the view was created. */
  readonly reads: readonly { readonly name: TableName; readonly columns?: Schema }[];
  readonly namespace: Name;
}

/** What USE, SET and CREATE TEMPORARY VIEW change. It lasts as long as the connection, and no rollback undoes it. */
export class ConnectionState {
  /** Whether statements are in Spark's dialect, and so give Spark's columns. */
  isSpark = false;
  /** Where a table's name of one part is looked up. */
  namespace: Name = [];
  /** By name in lower case. */
  readonly views = new Map<string, TemporaryView>();
  readonly settings = new Settings();

  /** The view that a name stands for. A view hides a table of its name, except from the views that were made before it. */
  viewOf({ parts, isPath, namespace }: TableName): TemporaryView | undefined {
    return isPath || namespace || parts.length > 1 ? undefined : this.views.get(parts[0]!.toLowerCase());
  }
}
