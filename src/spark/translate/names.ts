import { InputError, quoted } from "../../util/errors.js";
import { findField } from "../../model/types/schema.js";
import { childrenOf } from "../../model/types/types.js";
import { quoteSparkName } from "../../util/sql-fragment.js";
import { refuse } from "./text.js";
import type { Typed } from "./typed.js";

/** A column as an expression sees it. */
export interface Column extends Typed {
  readonly name: string;
  /** What its table is called there. */
  readonly table?: string;
  /** It is reached only through its table's name, as are the two sides of a USING. */
  readonly qualifiedOnly?: boolean;
}

const same = (a: string | undefined, b: string | undefined): boolean => a?.toLowerCase() === b?.toLowerCase();

/** The columns of one table, or all those that need no table's name. */
export function columnsIn(columns: readonly Column[], table: string | undefined): Column[] {
  return columns.filter((column) => (table === undefined ? !column.qualifiedOnly : same(column.table, table)));
}

/** Varve resolves each name itself, so that Spark, whose rules differ, sees only unambiguous names. */
export function findColumn(columns: readonly Column[], path: readonly string[]): Typed | undefined {
  const [first, second] = path;
  const qualified = second === undefined ? [] : columnsIn(columns, first).filter(({ name }) => same(name, second));
  const matches =
    qualified.length > 0 ? qualified : columnsIn(columns, undefined).filter(({ name }) => same(name, first));
  if (matches.length > 1)
    throw new InputError(`Column ${quoted(path.join("."))} could be more than one.`, { column: path.join(".") });
  return matches[0] && path.slice(qualified.length > 0 ? 2 : 1).reduce<Typed>(memberOf, matches[0]);
}

/** A member of a struct. */
export function memberOf({ sql, type }: Typed, name: string): Typed {
  const field = type.kind === "struct" ? findField(childrenOf(type), name) : undefined;
  if (!field) refuse(`Taking ${quoted(name)} from a ${type.kind}`);
  return { sql: `${sql}.${quoteSparkName(field.name)}`, type: field.type };
}
