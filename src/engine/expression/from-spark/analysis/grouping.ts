// An aggregation is a query of its own, whose columns are the keys and the aggregates. SELECT, HAVING and ORDER BY are
// then expressions over those columns.
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { InputError, quoted, VarveError } from "../../../../util/errors.js";
import { cast } from "../../../sql/sql-text.js";
import { anywhere, type Expression, type GroupBy, type Item, type Node } from "../syntax/tree.js";
import type { Term } from "../typed.js";
import { findColumn, membersOf, readable, resolveIn, sameName } from "./columns.js";
import type { ColumnTerm, Context } from "./context.js";
import { bind, bindAggregate, isAggregate, placed } from "./expressions.js";
import { equalityKey, isAll, ordinalOf } from "./keys.js";
import { numbered } from "./selections.js";
import { windowOf } from "./windows.js";

const cannotBeKey = anywhere(
  (node) => isAggregate(node) || "query" in node || (node.kind === "call" && node.over !== undefined),
);

/** Whether an expression has an aggregate, also in the keys of a window. */
export function aggregateFinder(context: Pick<Context, "windows">): (node: Expression) => boolean {
  const direct = anywhere(isAggregate);
  return anywhere((node) => {
    if (node.kind !== "call" || !node.over) return isAggregate(node);
    const { partitionBy, orderBy } = windowOf(node.over, context);
    return [...partitionBy, ...orderBy.map(({ value }) => value)].some(direct);
  });
}

export class Grouping {
  /** For expressions over the groups. */
  readonly context: Context;
  readonly #input: Context;
  readonly #alias: string;
  /** The keys and then the aggregates, by their SQL over the input. */
  readonly #columns = new Map<string, { readonly term: Term; readonly index: number; readonly seen: ColumnTerm }>();
  /** The SQL over the input of each expression that is a key. */
  readonly #keys = new Map<Expression, string>();
  readonly #keyCount: number;
  readonly #sets: readonly (readonly number[])[] | undefined;

  constructor(input: Context, groupBy: GroupBy | undefined, items: readonly Item[]) {
    this.#input = input;
    this.#alias = input.environment.newName();
    const named = (name: string): Expression | undefined => {
      const [item, other] = items.filter(({ names }) => names.length === 1 && sameName(names[0]!, name));
      return other ? unsupported(`GROUP BY ${quoted(name)}, which is the alias of several columns`) : item?.value;
    };
    const clause = { ...input, clause: "GROUP BY" };
    const byAlias = ([name, ...members]: readonly string[]): Term | undefined => {
      const value = named(name!);
      return value && membersOf(bind(value, clause), members);
    };
    const keyContext: Context = {
      ...clause,
      resolve: (parts) => resolveIn(input.columns, parts) ?? byAlias(parts) ?? input.resolve(parts),
    };
    const add = (key: Expression): number =>
      placed(key, input, () => {
        const position = ordinalOf(key);
        const isAlias = key.kind === "name" && key.parts.length === 1 && !findColumn(input.columns, key.parts);
        const node =
          position === undefined ? ((isAlias ? named(key.parts[0]!) : undefined) ?? key) : items[position - 1]?.value;
        if (!node) throw new InputError(`GROUP BY ${position} is not the position of a column.`);
        return this.#addKey(node, keyContext);
      });

    const written = groupBy?.keys ?? [];
    if (isAll(written) && !findColumn(input.columns, ["all"])) {
      const hasAggregate = anywhere(isAggregate);
      for (const { value } of items) if (!hasAggregate(value)) this.#addKey(value, keyContext);
    } else {
      const indexes = new Map(written.map((key) => [key, add(key)]));
      this.#sets = groupBy?.sets?.map((set) => set.map((key) => indexes.get(key)!));
    }
    this.#keyCount = this.#columns.size;
    const isComputed = [...this.#keys.keys()].some(({ kind }) => kind !== "name" && kind !== "column");
    this.context = {
      ...input,
      known: (node) => this.#known(node, isComputed),
      resolve: (parts) =>
        this.keyNamed(parts) ?? (findColumn(input.columns, parts) ? notGrouped(parts.join(".")) : input.resolve(parts)),
      aggregate: (node) =>
        this.include(
          node.name.startsWith("grouping")
            ? this.#level(node, keyContext)
            : bindAggregate(node, { ...input, clause: "an aggregate" }),
        ),
    };
  }

  /** The key that a name is, or is a member of. */
  keyNamed(parts: readonly string[]): ColumnTerm | undefined {
    const members = findColumn(this.#input.columns, parts)?.members.length ?? -1;
    for (let end = parts.length; end >= parts.length - members; end--) {
      const key = this.#key(readable(resolveIn(this.#input.columns, parts.slice(0, end))!).sql);
      if (key) return membersOf(key, parts.slice(end));
    }
    return undefined;
  }

  /** Makes an aggregate over the input a column, and gives that column. */
  include(term: Term, sql = term.sql): ColumnTerm {
    const index = this.#columns.size;
    const seen = { sql: `${this.#alias}.c${index}`, type: term.type, chars: (term as ColumnTerm).chars };
    if (!this.#columns.has(sql)) this.#columns.set(sql, { term, index, seen });
    return this.#columns.get(sql)!.seen;
  }

  /** The item of a FROM clause that gives the groups. Call it when every expression is bound. */
  sql(rest: string): string {
    const columns = [...this.#columns.values()];
    const positions = (indexes: readonly number[]): string =>
      [...new Set(indexes)].map((index) => index + 1).join(", ");
    const keys = columns.slice(0, this.#keyCount).map(({ index }) => index);
    // For no rows, Spark gives no grand total.
    const sets =
      this.#sets &&
      `GROUP BY GROUPING SETS (${this.#sets.map((set) => `(${positions(set)})`).join(", ")}) HAVING count(*) > 0`;
    const groups = sets ?? (keys.length > 0 ? `GROUP BY ${positions(keys)}` : "");
    return `(SELECT ${numbered(columns) || "count(*)"} ${rest} ${groups}) AS ${this.#alias}`;
  }

  #addKey(node: Expression, context: Context): number {
    const term = bind(node, context);
    this.#keys.set(node, term.sql);
    this.include(equalityKey(term, "GROUP BY"), term.sql);
    return this.#columns.get(term.sql)!.index;
  }

  #key(sql: string | undefined): ColumnTerm | undefined {
    const column = sql === undefined ? undefined : this.#columns.get(sql);
    return column && column.index < this.#keyCount ? column.seen : undefined;
  }

  #known(node: Expression, isComputed: boolean): Term | undefined {
    if (this.#keys.has(node) && node.kind !== "name") return this.#key(this.#keys.get(node));
    if (node.kind === "column") return this.#key(readable(node.term).sql) ?? notGrouped(node.name);
    // A function may need a literal to stay one.
    if (!isComputed || ["literal", "name", "lambda"].includes(node.kind) || cannotBeKey(node)) return undefined;
    try {
      return this.#key(bind(node, this.#input).sql);
    } catch (error) {
      // It may still be an expression over aliases. If it is wrong, binding it over the groups says so.
      if (error instanceof VarveError) return undefined;
      throw error;
    }
  }

  /** `grouping` and `grouping_id`, which have a bit for each key that the row's set lacks. */
  #level({ name, args }: Node<"call">, context: Context): Term {
    if (!this.#sets) throw new InputError(`${name} needs ROLLUP, CUBE or GROUPING SETS.`);
    const keys = [...this.#columns].slice(0, this.#keyCount);
    const named = args.map((value) => bind(value, context).sql);
    const chosen = name === "grouping" ? keys.filter(([sql]) => sql === named[0]) : keys;
    const isRight =
      named.length === chosen.length
        ? chosen.every(([sql], index) => sql === named[index])
        : name !== "grouping" && named.length === 0;
    if (!isRight || chosen.length === 0)
      throw new InputError(`${name} takes ${name === "grouping" ? "one key" : "all the keys"} of GROUP BY.`);
    const type = { kind: name === "grouping" ? "byte" : "long" } as const;
    return { sql: cast(`grouping(${chosen.map(([, { term }]) => term.sql).join(", ")})`, type), type };
  }
}

function notGrouped(name: string): never {
  throw new InputError(`Column ${quoted(name)} must be in GROUP BY, or inside an aggregate.`, { column: name });
}
