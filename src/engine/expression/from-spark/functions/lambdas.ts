import { InputError } from "../../../../util/errors.js";
import type { Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { cast } from "../../../sql/sql-text.js";
import { condition } from "../core/coercion.js";
import {
  asTerm,
  eachItem,
  hasSubquery,
  lambda,
  memberAt,
  once,
  sqlOf,
  term,
  unlessNull,
  type Argument,
  type Lambda,
  type Term,
} from "../core/term.js";
import { BOOLEAN, INT, listOf, sameType, VOID } from "../core/types.js";
import { elementOf, type Entries, type Entry } from "./entry.js";
import { makeMap, mapTypeOf } from "./maps.js";

function lambdaOf(given: Argument | undefined, counts: readonly number[], name: string): Lambda {
  if (given && "body" in given && counts.includes(given.parameters)) return given;
  throw new InputError(`${name} needs a lambda with ${counts.join(" or ")} parameters.`);
}

/** SQL for a lambda of `count` parameters, whose body is the user's applied to terms made from them. */
function applied(
  given: Lambda,
  count: number,
  parameters: (...names: string[]) => Term[],
  check = (it: Term) => it,
): Term {
  let type: Type = VOID;
  const sql = lambda(count, (...names) => {
    const body = check(asTerm(given.body(parameters(...names))));
    if (hasSubquery(body.sql)) unsupported("a subquery in a lambda");
    type = body.type;
    return body.sql;
  });
  return { sql, type };
}

const higherOrder = (
  minArgs: number,
  maxArgs: number,
  translate: (first: Term, rest: Argument[], name: string) => Term,
): Entry => ({
  minArgs,
  maxArgs,
  translate: ([first, ...rest], name) => translate(asTerm(first!), rest, name),
});

/** The lambda takes an item, and perhaps its index from 0. */
function overItems(list: Term, given: Argument | undefined, name: string): Term {
  const body = lambdaOf(given, name === "transform" || name === "filter" ? [1, 2] : [1], name);
  const parameters = (item: string, index?: string): Term[] => [
    { sql: item, type: elementOf(list, name) },
    ...(index ? [term(`${index} - 1`, INT)] : []),
  ];
  return applied(body, body.parameters, parameters, name === "transform" ? undefined : (it) => condition(it, name));
}

const quantifier = (decisive: boolean): Entry =>
  higherOrder(2, 2, (list, [test], name) => {
    const decide = (all: string): string =>
      `CASE WHEN list_contains(${all}, ${decisive}) THEN ${decisive} WHEN list_count(${all}) = len(${all}) THEN ${!decisive} END`;
    return term(once([`list_transform(${list.sql}, ${overItems(list, test, name).sql})`], decide), BOOLEAN);
  });

const reduce = higherOrder(3, 4, (list, [initial, merge, finish], name) => {
  const start = asTerm(initial!);
  const step = applied(
    lambdaOf(merge, [2], name),
    2,
    (sum, item) => [
      { sql: memberAt(sum, 0), type: start.type },
      { sql: memberAt(item, 1), type: elementOf(list, name) },
    ],
    (body) => {
      if (!sameType(body.type, start.type))
        throw new InputError(
          `The lambda of ${name} gives ${sparkTypeName(body.type)}, but its start is ${sparkTypeName(start.type)}.`,
        );
      return { ...body, sql: pair(body.sql, "NULL") };
    },
  );
  // DuckDB wants the items and the running value in one type.
  function pair(sum: string, item: string): string {
    return `struct_pack(a := ${cast(sum, start.type)}, b := ${cast(item, elementOf(list, name))})`;
  }
  const reduced = (items: string): string =>
    memberAt(
      `list_reduce(${eachItem(items, (item) => pair("NULL", item))}, ${step.sql}, ${pair(start.sql, "NULL")})`,
      0,
    );
  if (!finish) return term(reduced(list.sql), start.type);
  const last = applied(lambdaOf(finish, [1], name), 1, (sql) => [{ sql, type: start.type }]);
  return term(
    once([list.sql], (items) => unlessNull([items], `invoke(${last.sql}, ${reduced(items)})`)),
    last.type,
  );
});

const zipWith = higherOrder(3, 3, (first, [other, given], name) => {
  const lists = [first, asTerm(other!)];
  const body = applied(lambdaOf(given, [2], name), 1, (pair) =>
    lists.map((list, index) => ({ sql: memberAt(pair, index), type: elementOf(list, name) })),
  );
  return term(
    once(sqlOf(lists), (a, b) => unlessNull([a, b], `list_transform(list_zip(${a}, ${b}), ${body.sql})`)),
    listOf(body.type),
  );
});

const overEntries = higherOrder(2, 2, (map, [given], name) => {
  const { key, value } = mapTypeOf(map, name);
  const parameters = (it: string): Term[] =>
    [key, value].map(({ type }, index) => ({ sql: memberAt(it, index), type }));
  const body = applied(
    lambdaOf(given, [2], name),
    1,
    parameters,
    name === "map_filter" ? (it) => condition(it, name) : undefined,
  );
  if (name === "map_filter")
    return term(`map_from_entries(list_filter(map_entries(${map.sql}), ${body.sql}))`, map.type);
  const build = (x: string): Term => {
    const changed = term(`list_transform(map_entries(${x}), ${body.sql})`, listOf(body.type));
    const [keys, values] = [term(`map_keys(${x})`, listOf(key.type)), term(`map_values(${x})`, listOf(value.type))];
    return name === "transform_keys" ? makeMap(changed, values, name) : makeMap(keys, changed, name);
  };
  return term(
    once([map.sql], (x) => build(x).sql),
    build("").type,
  );
});

export const LAMBDAS: Entries = {
  transform: higherOrder(2, 2, (list, [given], name) => {
    const body = overItems(list, given, name);
    return term(`list_transform(${list.sql}, ${body.sql})`, listOf(body.type));
  }),
  filter: higherOrder(2, 2, (list, [given], name) =>
    term(`list_filter(${list.sql}, ${overItems(list, given, name).sql})`, list.type),
  ),
  exists: quantifier(true),
  forall: quantifier(false),
  "aggregate reduce": reduce,
  zip_with: zipWith,
  "map_filter transform_keys transform_values": overEntries,
};
