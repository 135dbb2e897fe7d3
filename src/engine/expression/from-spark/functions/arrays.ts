import { isInteger, type Type } from "../../../../model/types/types.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { cast } from "../../../sql/sql-text.js";
import { convert } from "../core/casts.js";
import { expect, unify, unifyStrictly } from "../core/coercion.js";
import { checkOrderable, sortKey } from "../core/comparisons.js";
import { addMonths, isMonthly, UNIT_SIZES } from "../core/intervals.js";
import { literalFlag } from "../core/literals.js";
import {
  eachItem,
  failure,
  failureOn,
  isInterval,
  itemsWhere,
  lambda,
  once,
  requiring,
  sqlOf,
  term,
  unlessNull,
  withoutNulls,
  refuseTypes,
  type Term,
} from "../core/term.js";
import { joined } from "../core/to-text.js";
import { BOOLEAN, DATE, INT, isTemporal, listOf, LONG, sameType, STRING, TIMESTAMP, VOID } from "../core/types.js";
import { elementOf, entry, strict, termsOf, type Entries, type Entry } from "./entry.js";

export function concatArrays(terms: readonly Term[], name: string): Term {
  for (const value of terms) elementOf(value, name);
  const lists = unify(terms);
  return term(sqlOf(lists).join(" || "), lists[0]!.type);
}

/** A function of an array, and of further arguments of fixed types. Without `result` it gives the array's type. */
function ofArray(more: readonly Type[], sql: (...values: string[]) => string, result?: Type): Entry {
  return entry(more.length + 1, more.length + 1, (terms, name) => {
    const [list] = terms;
    elementOf(list, name);
    return strict([list.type, ...more], result ?? list.type, sql).translate(terms, name);
  });
}

/** Spark's sets tell -0.0 from 0.0 in some of its functions and not in others. */
function checkSetElement(type: Type, name: string): void {
  checkOrderable(type, name);
  if (/\b(float|double)\b/.test(sparkTypeName(type))) refuseTypes(name, listOf(type));
}

/** A function of an array and a value, which are brought to one type. */
function withElement(sql: (list: string, item: string) => string, result?: Type): Entry {
  return entry(2, 2, ([list, item], name) => {
    const element = { sql: "", type: elementOf(list, name) };
    const { type } = unifyStrictly([element, item], name)[0]!;
    const isSearch = !/pend$/.test(name);
    const mixesDecimal = !sameType(element.type, item.type) && [element, item].some((it) => it.type.kind === "decimal");
    if (mixesDecimal || (isSearch && item.type.kind === "void")) refuseTypes(name, list.type, item.type);
    if (isSearch) checkOrderable(type, name);
    return term(once([convert(list, listOf(type)).sql, convert(item, type).sql], sql), result ?? listOf(type));
  });
}

const ofSets = (count: number, sql: (...lists: string[]) => string, result?: Type): Entry =>
  entry(count, count, (terms, name) => {
    const lists = unifyStrictly(terms, name);
    if (terms.some((it) => !sameType(it.type, terms[0].type) && elementOf(it, name).kind === "decimal"))
      refuseTypes(name, ...terms.map(({ type }) => type));
    for (const list of terms) checkSetElement(elementOf(list, name), name);
    return term(
      once(sqlOf(lists), (...values) => unlessNull(values, sql(...values))),
      result ?? lists[0]!.type,
    );
  });

const has = (list: string, item: string): string => `list_position(${list}, ${item}) IS NOT NULL`;

const distinct = (sql: string): string =>
  once(
    [sql],
    (list) => `list_filter(${list}, ${lambda(2, (item, index) => `list_position(${list}, ${item}) = ${index}`)})`,
  );

export function sorted({ sql, type }: Term, order: string, name: string): string {
  const element = elementOf({ sql, type }, name);
  checkOrderable(element, name);
  // DuckDB's own sort gives 0.0 for -0.0.
  const keys = (list: string): string => eachItem(list, (item) => sortKey({ sql: item, type: element }));
  return once([sql], (list) => `list_select(${list}, list_grade_up(${keys(list)}, ${order}))`);
}

const extremeItem = entry(1, 1, ([list], name) => {
  const order = `'${name === "array_min" ? "ASC" : "DESC"}', 'NULLS LAST'`;
  return term(`list_extract(${sorted(list, order, name)}, 1)`, elementOf(list, name));
});

const outside = (index: string): string => failureOn(index, "is an index outside the array");

/** `list[index]`, which counts from 0. */
export function itemAt(list: Term, index: Term, name: string): Term {
  if (name === "[]" && !isInteger(index.type) && index.type.kind !== "void") refuseTypes("an index", index.type);
  const sql = once([list.sql, expect(index, INT, name).sql], (items, at) => {
    const missing = name === "get" ? "NULL" : outside(at);
    return unlessNull(
      [items, at],
      `CASE WHEN ${at} >= 0 AND ${at} < len(${items}) THEN list_extract(${items}, ${at} + 1) ELSE ${missing} END`,
    );
  });
  return term(sql, elementOf(list, name));
}

/** `element_at`, which counts from 1, or back from -1. */
export function elementAt(list: Term, index: Term, name: string): Term {
  if (!isInteger(index.type) || index.type.kind === "long") refuseTypes(name, list.type, index.type);
  const sql = once([list.sql, cast(index.sql, LONG)], (items, at) => {
    const isWrong = name === "element_at" ? `${at} = 0 OR abs(${at}) > len(${items})` : `${at} = 0`;
    return unlessNull([items, at], `CASE WHEN ${isWrong} THEN ${outside(at)} ELSE list_extract(${items}, ${at}) END`);
  });
  return term(sql, elementOf(list, name));
}

function slice(list: string, start: string, count: string): string {
  const from = `if(${start} < 0, len(${list}) + ${start} + 1, ${start})`;
  const wrong = failure("slice needs a start other than 0, and a length that is not negative.");
  return `CASE WHEN ${start} = 0 OR ${count} < 0 THEN ${wrong} WHEN ${from} < 1 THEN [] ELSE list_slice(${list}, ${from}, ${from} + ${count} - 1) END`;
}

const MAX_SEQUENCE = 2 ** 24;

/** `step` is SQL for a count of the units in which the ends are given, and `item` makes a value from its position. */
function steps(start: string, stop: string, step: string, item: (position: string) => string): string {
  const span = `(CAST(${stop} AS HUGEINT) - ${start})`;
  const wrong = failure("The step of a sequence leads away from its end.");
  const last = `if(${span} = 0, 0, ${span} // ${step})`;
  const list = requiring(
    `${last} < ${MAX_SEQUENCE}`,
    eachItem(`generate_series(0, ${cast(last, LONG)})`, item),
    last,
    "steps in a sequence",
  );
  return unlessNull(
    [start, stop, step],
    `CASE WHEN ${span} <> 0 AND sign(${span}) <> sign(${step}) THEN ${wrong} ELSE ${list} END`,
  );
}

const sequence: Entry = {
  minArgs: 2,
  maxArgs: 3,
  translate([first, second, by], name) {
    const ends = unifyStrictly(termsOf(by && !isInterval(by) ? [first!, second!, by] : [first!, second!]), name);
    const { type } = ends[0]!;
    const interval = by && isInterval(by) ? by : undefined;
    const isDaily = type.kind === "date" && (!interval || interval.interval === "day" || isMonthly(interval.interval));
    if (
      !(isInteger(type)
        ? !interval
        : isDaily || (isTemporal(type) && type.kind !== "date" && !isMonthly(interval?.interval ?? "day")))
    )
      refuseTypes(name, type);
    const sql = once([...sqlOf(ends), ...(interval ? [interval.sql] : [])], (start, stop, step?: string) => {
      if (interval && isMonthly(interval.interval)) {
        const month = (date: string): string => `year(${date}) * 12 + month(${date})`;
        const dates = steps(`(${month(start)})`, `(${month(stop)})`, step!, (i) =>
          cast(addMonths(start, `${i} * ${step}`), DATE),
        );
        return requiring(
          `${step} > 0 AND ${start} <= ${stop}`,
          itemsWhere(dates, (date) => `${date} <= ${stop}`),
          `(${stop} - ${start})`,
          "days in a sequence of months",
        );
      }
      const [from, to] = [start, stop].map((end) => (isInteger(type) ? end : `epoch_us(${end})`)) as [string, string];
      const size = step ?? `if(${from} <= ${to}, 1, -1) * ${isInteger(type) ? 1 : UNIT_SIZES.day}`;
      const value = (i: string): string => `${from} + CAST(${i} AS HUGEINT) * (${size})`;
      return steps(from, to, `(${size})`, (i) =>
        isInteger(type) ? value(i) : convert(term(`make_timestamp(${cast(value(i), LONG)})`, TIMESTAMP), type).sql,
      );
    });
    return term(sql, listOf(type));
  },
};

const arrayJoin = entry(2, 3, ([list, ...rest], name) => {
  const join = (items: string, separator: string, filler?: string): string =>
    joined(filler === undefined ? items : eachItem(items, (item) => `coalesce(${item}, ${filler})`), separator);
  return strict([listOf(STRING), ...rest.map(() => STRING)], STRING, join).translate([list, ...rest], name);
});

const hasNull = (list: string): string => has(list, "NULL");

export const ARRAYS: Entries = {
  array: entry(0, Infinity, (terms) => {
    const items = unify(terms);
    return term(`[${sqlOf(items).join(", ")}]`, listOf(items[0]?.type ?? VOID));
  }),
  array_size: ofArray([], (list) => `len(${list})`, INT),
  get: entry(2, 2, ([list, index], name) => itemAt(list, index, name)),
  array_contains: withElement(
    (list, item) =>
      unlessNull([list, item], `CASE WHEN ${has(list, item)} THEN true WHEN NOT ${hasNull(list)} THEN false END`),
    BOOLEAN,
  ),
  array_position: withElement(
    (list, item) => unlessNull([list, item], `coalesce(list_position(${list}, ${item}), 0)`),
    LONG,
  ),
  array_remove: withElement((list, item) =>
    unlessNull(
      [item],
      itemsWhere(list, (it) => `${it} IS DISTINCT FROM ${item}`),
    ),
  ),
  array_append: withElement((list, item) => `${list} || [${item}]`),
  array_prepend: withElement((list, item) => `[${item}] || ${list}`),
  array_compact: ofArray([], withoutNulls),
  array_distinct: ofSets(1, distinct),
  array_union: ofSets(2, (a, b) => distinct(`${a} || ${b}`)),
  array_intersect: ofSets(2, (a, b) => distinct(itemsWhere(a, (item) => has(b, item)))),
  array_except: ofSets(2, (a, b) => distinct(itemsWhere(a, (item) => `NOT ${has(b, item)}`))),
  arrays_overlap: ofSets(
    2,
    (a, b) =>
      `CASE WHEN list_has_any(${a}, ${b}) THEN true WHEN len(${a}) = 0 OR len(${b}) = 0 OR NOT ${hasNull(`${a} || ${b}`)} THEN false END`,
    BOOLEAN,
  ),
  "array_min array_max": extremeItem,
  sort_array: entry(1, 2, ([list, ascends], name) => {
    const order =
      !(ascends as Term | undefined) || literalFlag(ascends, name) ? "'ASC', 'NULLS FIRST'" : "'DESC', 'NULLS LAST'";
    return term(sorted(list, order, name), list.type);
  }),
  array_sort: entry(1, 1, ([list], name) => term(sorted(list, "'ASC', 'NULLS LAST'", name), list.type)),
  array_join: arrayJoin,
  slice: ofArray([INT, INT], slice),
  flatten: entry(1, 1, ([list], name) => {
    const type = elementOf(list, name);
    elementOf({ sql: "", type }, name);
    return term(
      once([list.sql], (lists) => `CASE WHEN NOT ${hasNull(lists)} THEN flatten(${lists}) END`),
      type,
    );
  }),
  array_repeat: entry(2, 2, ([item, count], name) =>
    term(`repeat([${item.sql}], ${expect(count, INT, name).sql})`, listOf(item.type)),
  ),
  sequence,
};
