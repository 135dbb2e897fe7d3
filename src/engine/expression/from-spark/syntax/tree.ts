// Spark's expressions and queries as they are written. Nothing here is resolved or typed, but for the types of casts.
import type { Type } from "../../../../model/types/types.js";
import type { Term } from "../typed.js";

/** `at` is the offset in the user's text, for errors. */
export type Expression = { readonly at: number } & (
  | {
      readonly kind: "literal";
      readonly form: "null" | "boolean" | "number" | "string" | "interval";
      readonly text: string;
    }
  /** Such as `DATE '2024-01-31'`. */
  | { readonly kind: "typed"; readonly prefix: string; readonly text: string }
  | { readonly kind: "name"; readonly parts: readonly string[] }
  /** A column that a star stands for. The parser never gives one. */
  | { readonly kind: "column"; readonly name: string; readonly qualifier: readonly string[]; readonly term: Term }
  | { readonly kind: "star"; readonly qualifier: readonly string[]; readonly except: readonly (readonly string[])[] }
  | { readonly kind: "member"; readonly value: Expression; readonly name: string }
  /** An argument of `struct`, or an item of a row, with `AS`. */
  | { readonly kind: "alias"; readonly value: Expression; readonly name: string }
  | { readonly kind: "cast"; readonly value: Expression; readonly type: Type; readonly orNull: boolean }
  | { readonly kind: "lambda"; readonly parameters: readonly string[]; readonly value: Expression }
  | { readonly kind: "operator"; readonly name: string; readonly args: readonly Expression[] }
  | {
      readonly kind: "call";
      /** In lower case. */
      readonly name: string;
      readonly args: readonly Expression[];
      /** A `struct` that is written as `(a, b)`. */
      readonly isRow?: boolean;
      readonly distinct?: boolean;
      readonly filter?: Expression | undefined;
      readonly ignoreNulls?: boolean | undefined;
      /** A window, or the name of one. */
      readonly over?: Window | string | undefined;
    }
  | { readonly kind: "scalar" | "exists"; readonly query: Query }
  | { readonly kind: "in"; readonly args: readonly Expression[]; readonly query: Query }
);

export type Node<Kind extends Expression["kind"]> = Expression & { readonly kind: Kind };

export interface SortKey {
  readonly value: Expression;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export interface Window {
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly SortKey[];
  readonly frame?: { readonly unit: "ROWS" | "RANGE"; readonly bounds: readonly [Bound, Bound] } | undefined;
}

/** Without an offset, a bound that precedes or follows is unbounded. */
export interface Bound {
  readonly side: "PRECEDING" | "FOLLOWING" | "CURRENT ROW";
  readonly offset?: Expression | undefined;
}

export interface Query {
  readonly with: readonly NamedQuery[];
  readonly body: Select | SetOperation | { readonly kind: "nested"; readonly query: Query };
  readonly orderBy: readonly SortKey[];
  readonly limit?: Expression | undefined;
  readonly offset?: Expression | undefined;
}

export interface NamedQuery {
  readonly alias: Alias;
  readonly query: Query;
}

export interface SetOperation {
  readonly kind: "set";
  /** As DuckDB spells it: `UNION ALL`, say. */
  readonly operator: string;
  readonly operands: readonly Query[];
}

export interface Select {
  readonly kind: "select";
  readonly distinct?: boolean;
  readonly items: readonly Item[];
  readonly from?: Relation | undefined;
  readonly where?: Expression | undefined;
  readonly groupBy?: GroupBy | undefined;
  readonly having?: Expression | undefined;
  /** By their names, in lower case. */
  readonly windows?: ReadonlyMap<string, Window | string>;
}

/** Only a generator, such as `posexplode`, can have several names. */
export interface Item {
  readonly value: Expression;
  readonly names: readonly string[];
}

/** `sets` is present only with ROLLUP, CUBE or GROUPING SETS. */
export interface GroupBy {
  readonly keys: readonly Expression[];
  readonly sets?: readonly (readonly Expression[])[];
}

export interface Alias {
  readonly name: string;
  readonly columns: readonly string[];
}

/** A table, view or call of `table_changes`, which the caller opens. */
export interface TableReference {
  readonly kind: "table";
  readonly parts: readonly string[];
  /** The indexes of its first token and of the one after its last, with any time travel. */
  readonly span: readonly [number, number];
  readonly hasAlias: boolean;
}

export type JoinType = "INNER" | "LEFT" | "RIGHT" | "FULL" | "SEMI" | "ANTI";

export type Relation =
  | TableReference
  | { readonly kind: "named"; readonly target: NamedQuery }
  | { readonly kind: "derived"; readonly query: Query }
  | { readonly kind: "values"; readonly rows: readonly (readonly Expression[])[] }
  | { readonly kind: "function"; readonly call: Node<"call"> }
  | { readonly kind: "aliased"; readonly source: Relation; readonly alias: Alias }
  | {
      readonly kind: "join";
      readonly type: JoinType;
      readonly left: Relation;
      readonly right: Relation;
      readonly lateral: boolean;
      readonly on?: Expression | undefined;
      readonly using?: readonly string[] | "natural" | undefined;
    }
  | {
      readonly kind: "view";
      readonly source: Relation;
      readonly call: Node<"call">;
      readonly outer: boolean;
      readonly alias: Alias;
    }
  | {
      readonly kind: "pivot";
      readonly source: Relation;
      readonly aggregates: readonly Item[];
      readonly column: Expression;
      readonly values: readonly Item[];
    }
  | {
      readonly kind: "unpivot";
      readonly source: Relation;
      readonly keepsNulls: boolean;
      readonly valueName: string;
      readonly labelName: string;
      readonly columns: readonly Item[];
    };

/** The expressions directly inside one, apart from those of a subquery or a window. */
export function operandsOf(node: Expression): readonly Expression[] {
  if (node.kind === "call" && node.filter) return [...node.args, node.filter];
  return "args" in node ? node.args : "value" in node ? [node.value] : [];
}

/** A test of whether an expression or any operand inside it passes `test`. It looks at each node once. */
export function anywhere(test: (node: Expression) => boolean): (node: Expression) => boolean {
  const results = new WeakMap<Expression, boolean>();
  return function holds(node): boolean {
    if (!results.has(node)) results.set(node, test(node) || operandsOf(node).some(holds));
    return results.get(node)!;
  };
}

/**
 * Matches the names of the operators `[NOT] [I]LIKE ANY|ALL (...)`. Their operands are the subject and then the
 * patterns.
 */
export const QUANTIFIED_LIKE = /^(not)?(i?like)(any|all)$/;
