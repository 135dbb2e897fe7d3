import type { Type } from "../../model/types/types.js";
import type { Column } from "./names.js";
import type { Term, Terms } from "./terms.js";
import type { ParsedQuery } from "./tree.js";

/** A translated query. Its columns are called c0, c1 and so on. */
export interface TranslatedQuery {
  readonly sql: string;
  readonly columns: readonly { readonly name: string; readonly type: Type }[];
}

/** What an expression can see. */
export interface Context {
  readonly terms: Terms;
  readonly columns: readonly Column[];
  /** For a name that is no column: an alias in the same SELECT, or a column of an outer one. */
  readonly otherwise?: (path: readonly string[]) => Promise<Term | undefined>;
  /** Absent where there can be no subquery. */
  readonly subquery?: (node: ParsedQuery, outer: Context) => Promise<TranslatedQuery>;
  /** Called for each aggregate that is translated. */
  readonly onAggregate?: () => void;
}
