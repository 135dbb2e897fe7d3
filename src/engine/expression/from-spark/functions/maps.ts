import { InputError, quoted } from "../../../../util/errors.js";
import { childrenOf, isFloating, type Type } from "../../../../model/types/types.js";
import { requireField } from "../../../../model/types/schema.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { packStruct, sqlNames } from "../../../sql/sql-text.js";
import { convert } from "../core/casts.js";
import { unify, unifyStrictly } from "../core/coercion.js";
import { literalText, numberLiteral, stringLiteral } from "../core/literals.js";
import { asTerm, eachItem, exactTerm, memberAt, once, term, refuseTypes, type Term } from "../core/term.js";
import { BOOLEAN, INT, listOf, mapOf, sameType, STRING, structOf } from "../core/types.js";
import { ARRAYS, elementAt, itemAt } from "./arrays.js";
import { elementOf, entry, type Entries } from "./entry.js";
import { PATTERNS } from "./patterns.js";

type MapType = Extract<Type, { kind: "map" }>;

export const mapTypeOf = ({ type }: Term, owner: string): MapType =>
  type.kind === "map" ? type : refuseTypes(owner, type);

/** A null key and a repeated key fail in both engines. */
export function makeMap(keys: Term, values: Term, name: string): Term {
  const key = elementOf(keys, name);
  if (isFloating(key) || childrenOf(key).length > 0) unsupported(`a map with keys of type ${sparkTypeName(key)}`);
  return term(`map(${keys.sql}, ${values.sql})`, mapOf(key, elementOf(values, name)));
}

function pairs(terms: readonly Term[], name: string): [Term[], Term[]] {
  if (terms.length % 2) throw new InputError(`${name} needs an even number of arguments.`);
  return [terms.filter((_, index) => index % 2 === 0), terms.filter((_, index) => index % 2 === 1)];
}

/** The key in the map's own type. Spark would widen the map's keys instead, where that type is narrower. */
function keyFor(map: Term, key: Term, name: string): string {
  const { type } = mapTypeOf(map, name).key;
  const { type: common } = unifyStrictly([{ sql: "", type }, key], name)[0]!;
  return sameType(common, type) && key.type.kind !== "void"
    ? convert(key, type).sql
    : refuseTypes(name, map.type, key.type);
}

function valueAt(map: Term, key: Term, name: string): Term {
  return term(`map_extract_value(${map.sql}, ${keyFor(map, key, name)})`, mapTypeOf(map, name).value.type);
}

/** `value.name`: a struct's member, that member of each struct in an array, or a map's value. */
export function memberOf(value: Term, name: string): Term {
  const { sql, type } = value;
  if (type.kind === "map") return valueAt(value, stringLiteral(name), "a member");
  if (type.kind === "list" && type.element.type.kind === "struct") {
    const inner = (item: string): Term => memberOf({ sql: item, type: type.element.type }, name);
    return term(
      eachItem(sql, (item) => inner(item).sql),
      listOf(inner("").type),
    );
  }
  if (type.kind !== "struct") unsupported(`a member of a ${sparkTypeName(type)}`);
  const field = requireField(type.fields, name);
  if (type.fields.some((it) => it !== field && it.name.toLowerCase() === name.toLowerCase()))
    throw new InputError(`The member ${quoted(name)} is ambiguous.`);
  return exactTerm(memberAt(sql, type.fields.indexOf(field)), field.type);
}

function makeStruct(members: readonly (readonly [string, Term])[]): Term {
  const type = structOf(members.map(([name, value]) => [name, value.type]));
  return exactTerm(
    packStruct(
      sqlNames(childrenOf(type)),
      members.map(([, { sql }]) => sql),
    ),
    type,
  );
}

const list = (terms: readonly Term[]): Term => asTerm(ARRAYS.array!.translate(terms, "array"));
const keysOf = (map: Term, name: string): Term => term(`map_keys(${map.sql})`, listOf(mapTypeOf(map, name).key.type));
const valuesOf = (map: Term, name: string): Term =>
  term(`map_values(${map.sql})`, listOf(mapTypeOf(map, name).value.type));

const fromEntries = entry(1, 1, ([entries], name) => {
  const type = elementOf(entries, name);
  if (type.kind !== "struct" || type.fields.length !== 2) refuseTypes(name, entries.type);
  const build = (sql: string): Term => {
    const [keys, values] = type.fields.map((field, index) =>
      term(
        eachItem(sql, (it) => memberAt(it, index)),
        listOf(field.type),
      ),
    );
    return makeMap(keys!, values!, name);
  };
  return term(
    once([entries.sql], (x) => `CASE WHEN list_position(${x}, NULL) IS NULL THEN ${build(x).sql} END`),
    build("").type,
  );
});

const strToMap = entry(1, 3, ([text, between = stringLiteral(","), within = stringLiteral(":")], name) => {
  const split = (...terms: Term[]): string => PATTERNS.split!.translate(terms, name).sql;
  const entries = eachItem(split(text, between), (sql) => split({ sql, type: STRING }, within, numberLiteral("2")));
  const sql = once(
    [entries],
    (x) => `map(${[1, 2].map((index) => eachItem(x, (it) => `list_extract(${it}, ${index})`)).join(", ")})`,
  );
  return term(sql, mapOf(STRING, STRING));
});

export const MAPS: Entries = {
  "[]": entry(2, 2, ([value, index], name) => {
    if (value.type.kind === "map") return valueAt(value, index, "an index");
    return value.type.kind === "struct"
      ? memberOf(value, literalText(index, "an index of a struct", "name"))
      : itemAt(value, index, name);
  }),
  "element_at try_element_at": entry(2, 2, ([value, index], name) =>
    (value.type.kind === "map" ? valueAt : elementAt)(value, index, name),
  ),
  "size cardinality": entry(1, 1, ([{ sql, type }], name) =>
    type.kind === "map" || type.kind === "list"
      ? term(`${type.kind === "map" ? "cardinality" : "len"}(${sql})`, INT)
      : refuseTypes(name, type),
  ),
  named_struct: entry(2, Infinity, (terms, name) => {
    const [names, values] = pairs(terms, name);
    return makeStruct(names.map((it, index) => [literalText(it, name, "name"), values[index]!]));
  }),
  map: entry(0, Infinity, (terms, name) => makeMap(...(pairs(terms, name).map(list) as [Term, Term]), name)),
  map_from_arrays: entry(2, 2, ([keys, values], name) => makeMap(keys, values, name)),
  map_from_entries: fromEntries,
  map_keys: entry(1, 1, ([map], name) => keysOf(map, name)),
  map_values: entry(1, 1, ([map], name) => valuesOf(map, name)),
  map_entries: entry(1, 1, ([map], name) => {
    const { key, value } = mapTypeOf(map, name);
    return term(
      `map_entries(${map.sql})`,
      listOf(
        structOf([
          ["key", key.type],
          ["value", value.type],
        ]),
      ),
    );
  }),
  map_contains_key: entry(2, 2, ([map, key], name) =>
    term(`map_contains(${map.sql}, ${keyFor(map, key, name)})`, BOOLEAN),
  ),
  map_concat: entry(1, Infinity, (terms, name) => {
    for (const map of terms) mapTypeOf(map, name);
    const maps = unify(terms);
    return term(`map_from_entries(${maps.map(({ sql }) => `map_entries(${sql})`).join(" || ")})`, maps[0]!.type);
  }),
  str_to_map: strToMap,
};
