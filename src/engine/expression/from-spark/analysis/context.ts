// The names that are in scope for an expression. In the generated SQL, every table and column has a name that Varve
// made up or qualified, so DuckDB's own rules for resolving names never decide anything.
import type { Field } from "../../../../model/types/types.js";
import type { Place } from "../syntax/parse.js";
import type { Expression, NamedQuery, Node, Query, TableReference, Window } from "../syntax/tree.js";
import type { Term } from "../typed.js";

/** `chars` is the length of a `char` column, to which Spark pads the text that it is compared with. */
export type ColumnTerm = Term & { readonly chars?: number | undefined };

export interface Column {
  readonly name: string;
  /** The name of its table, in parts. */
  readonly qualifier: readonly string[];
  readonly term: ColumnTerm;
  /** One side of a column that `USING` has merged. It needs its qualifier, and `*` leaves it out. */
  readonly isHidden?: boolean;
  /** A column such as `_file`. `*` leaves it out, and a query that does not name it must not read it. */
  readonly isMetadata?: boolean;
  /** True if its members can be written with dots, as pruning needs them. */
  readonly isStored?: boolean;
}

/** A FROM clause, without that word. */
export interface Source {
  readonly sql: string;
  readonly columns: readonly Column[];
}

/** A query whose columns are yet to be given names: `prefix SELECT columns rest`. */
export interface Selection {
  readonly prefix: string;
  readonly columns: readonly Column[];
  readonly rest: string;
}

/** What stands for a table in DuckDB's SQL. */
export interface OpenTable {
  readonly sql: string;
  readonly columns: readonly Field[];
  /** Columns such as `_file`, which are no part of `*`. */
  readonly hidden?: readonly Field[] | undefined;
}

/** What the whole of one translation shares. */
export interface Environment {
  /** A new, unique alias for a table in the generated SQL. */
  newName(): string;
  table(reference: TableReference): OpenTable;
  readonly named: Map<NamedQuery, Source>;
  select(query: Query, outer: Context | undefined): Selection;
  readonly place: Place | undefined;
}

export interface Context {
  readonly environment: Environment;
  /** The name of the clause, such as `WHERE`, for error messages. */
  readonly clause: string;
  /** What a star stands for. */
  readonly columns: readonly Column[];
  readonly resolve: (parts: readonly string[]) => ColumnTerm | undefined;
  /** Gives the value of an expression that is a key of GROUP BY. */
  readonly known?: ((node: Expression) => Term | undefined) | undefined;
  /** Present where aggregates are allowed. */
  readonly aggregate?: ((node: Node<"call">) => Term) | undefined;
  /** The named windows, where windows are allowed. */
  readonly windows?: ReadonlyMap<string, Window | string> | undefined;
  /** The parts of the condition in which false and null have the same effect. */
  readonly filters?: ReadonlySet<Expression>;
}

/** Gives the value of an expression. It is passed to the parts that `bind` itself calls. */
export type Binder = (node: Expression, context: Context) => Term;
