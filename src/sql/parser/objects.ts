// The statements that drop tables, and that make, drop or choose namespaces and views.
import type { Name } from "../../formats/catalog.js";
import { UnsupportedError } from "../../util/errors.js";
import type { Cursor } from "../tokens/cursor.js";
import { parseText } from "./definitions.js";
import type { Parsers } from "./family.js";
import type { TableName, Token } from "../tokens/token.js";

export interface DropTable {
  readonly kind: "drop table";
  readonly name: TableName;
  readonly ifExists: boolean;
  readonly purges: boolean;
}

export interface CreateView {
  readonly kind: "create view";
  readonly name: string;
  readonly replaces: boolean;
  readonly columns: readonly string[] | undefined;
  readonly query: readonly Token[];
}

export interface DropNamespace {
  readonly kind: "drop namespace";
  readonly namespace: Name;
  readonly ifExists: boolean;
  readonly cascades: boolean;
}

export type ObjectStatement =
  | DropTable
  | CreateView
  | DropNamespace
  | { readonly kind: "drop view"; readonly name: string; readonly ifExists: boolean }
  | { readonly kind: "create namespace"; readonly namespace: Name; readonly ifNotExists: boolean }
  | { readonly kind: "use"; readonly namespace: Name };

/** The three words mean the same, as in Spark. */
export const NAMESPACE = "NAMESPACE|SCHEMA|DATABASE";

export const OBJECTS: Parsers<ObjectStatement> = {
  "DROP TABLE": (cursor) => ({
    kind: "drop table",
    ifExists: cursor.accept("IF EXISTS"),
    name: cursor.tableName(),
    purges: cursor.accept("PURGE"),
  }),
  "CREATE TEMPORARY|TEMP VIEW": (cursor) => parseView(cursor, false),
  "CREATE OR REPLACE TEMPORARY|TEMP VIEW": (cursor) => parseView(cursor, true),
  "CREATE VIEW|GLOBAL|MATERIALIZED": refusePermanentView,
  "CREATE OR REPLACE VIEW|GLOBAL|MATERIALIZED": refusePermanentView,
  "DROP VIEW": (cursor) => ({ kind: "drop view", ifExists: cursor.accept("IF EXISTS"), name: cursor.identifier() }),
  [`CREATE ${NAMESPACE}`](cursor) {
    const [ifNotExists, namespace] = [cursor.accept("IF NOT EXISTS"), cursor.path()];
    cursor.refuse("", "LOCATION", "COMMENT", "WITH");
    return { kind: "create namespace", namespace, ifNotExists };
  },
  [`DROP ${NAMESPACE}`]: (cursor) => ({
    kind: "drop namespace",
    ifExists: cursor.accept("IF EXISTS"),
    namespace: cursor.path(),
    cascades: !cursor.accept("RESTRICT") && cursor.accept("CASCADE"),
  }),
  USE(cursor) {
    // A namespace may itself be called schema.
    if (cursor.peek(1) && cursor.peek(1)!.sql !== ".") {
      cursor.refuse("A connection has one catalog.", "CATALOG");
      cursor.accept(NAMESPACE);
    }
    return { kind: "use", namespace: cursor.path() };
  },
};

function parseView(cursor: Cursor, replaces: boolean): CreateView {
  const skipComment = (): unknown => cursor.accept("COMMENT") && parseText(cursor);
  const column = (): string => {
    const name = cursor.identifier();
    skipComment();
    return name;
  };
  cursor.refuse("Use OR REPLACE.", "IF NOT EXISTS");
  const name = cursor.identifier();
  const columns = cursor.sees("(") ? cursor.parenthesizedList(column) : undefined;
  skipComment();
  cursor.refuse("Write AS SELECT * FROM 'file'.", "USING");
  cursor.expect("AS");
  return { kind: "create view", name, replaces, columns, query: cursor.until() };
}

function refusePermanentView(): never {
  throw new UnsupportedError("A view that outlasts its connection is not supported. Use CREATE TEMPORARY VIEW.");
}
