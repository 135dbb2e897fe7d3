import { childrenOf, type Type } from "../../model/types/types.js";
import { HIDDEN, packStruct, sqlNames } from "./sql-text.js";

// A list is converted with a lambda, and DuckDB keeps two copies of each lambda's body. Lambdas inside lambdas
// therefore cost time and memory that double with each level. So a conversion is described as data, and a deep one
// is written as SQL that converts one level at a time, with no deep lambda inside another.

/**
 * Structs are always taken apart by position. A cast would match members by name, ignoring case, and silently drop
 * those that it does not find.
 */
export function member(struct: string, index: number): string {
  return `struct_extract_at(${struct}, ${index + 1})`;
}

let lambdas = 0;

/** For a shallow conversion. A recursive one must be a `Conversion`. */
export function rebuildList(list: string, element: (item: string) => string): string {
  const item = `${HIDDEN}item_${lambdas++}`;
  return `list_transform(${list}, lambda ${item}: ${element(item)})`;
}

/** How a value becomes another: its parts are converted, and then `build` puts the result together. */
export interface Conversion {
  readonly parts: readonly Part[];
  /** SQL for the result, from SQL for the value and for its converted parts. It uses no part of a null value. */
  readonly build: (value: string, parts: readonly string[]) => string;
}

export interface Part {
  /** SQL for the part, from SQL for the whole value. */
  readonly of: (value: string) => string;
  /** The part is a list, and `conversion` applies to each of its elements. */
  readonly repeated?: boolean;
  /** Absent if the part stays as it is. */
  readonly conversion: Conversion | undefined;
}

/** A conversion that does not look inside the value. */
export function plainConversion(build: (value: string) => string): Conversion {
  return { parts: [], build };
}

/** Converts each element. Like the two below, it gives `undefined`, meaning no change, if there is nothing to do. */
export function listConversion(element: Conversion | undefined): Conversion | undefined {
  return (
    element && { parts: [{ of: (list) => list, repeated: true, conversion: element }], build: (_, [list]) => list! }
  );
}

/** `clash` is SQL that fails, for a map whose converted keys are not all different. */
export function mapConversion(
  key: Conversion | undefined,
  value: Conversion | undefined,
  clash?: string,
): Conversion | undefined {
  if (!key && !value) return undefined;
  const entry = structConversion(['"key"', '"value"'], [memberPart(0, key), memberPart(1, value)]);
  return {
    parts: [{ of: (map) => `map_entries(${map})`, repeated: true, conversion: entry }],
    build: (_, [entries]) => (key && clash ? checkedMap(entries!, clash) : `map_from_entries(${entries})`),
  };
}

/** The entries go in as an argument, so that they are computed once and their lambdas are not inside this one. */
function checkedMap(entries: string, clash: string): string {
  const map = (list: string): string => {
    const keys = rebuildList(list, (entry) => member(entry, 0));
    return `CASE WHEN list_unique(${keys}) < len(${list}) THEN ${clash} ELSE map_from_entries(${list}) END`;
  };
  return `${rebuildList(`[${entries}]`, map)}[1]`;
}

/**
 * Converts the children of a struct, list or map, which keeps its shape. Undefined if none of them changes. `clash` is
 * as for `mapConversion`.
 */
export function childrenConversion(
  type: Type,
  children: readonly (Conversion | undefined)[],
  clash?: string,
): Conversion | undefined {
  if (!children.some(Boolean)) return undefined;
  if (type.kind === "list") return listConversion(children[0]);
  if (type.kind === "map") return mapConversion(children[0], children[1], clash);
  const members = children.map((child, index) => memberPart(index, child));
  return structConversion(sqlNames(childrenOf(type)), members);
}

/** Makes a struct with these quoted names, null where the original is. */
export function structConversion(names: readonly string[], members: readonly Part[]): Conversion {
  const conversion: Conversion = {
    parts: members,
    build: (struct, values) => `CASE WHEN ${struct} IS NOT NULL THEN ${packStruct(names, values)} END`,
  };
  if (pathLength(conversion) < MAX_PATH_LENGTH) return conversion;
  return { parts: [{ of: (struct) => `[${struct}]`, repeated: true, conversion }], build: (_, [list]) => `${list}[1]` };
}

/**
 * The SQL for a member repeats the whole path to it, and DuckDB allocates a vector for each step of each path. So a
 * struct with paths this long is converted as a list of one element, where they start from the argument of a lambda.
 */
const MAX_PATH_LENGTH = 17;

function pathLength(conversion: Conversion | undefined): number {
  const lengths = conversion?.parts.map((part) => (part.repeated ? 0 : pathLength(part.conversion) + 1)) ?? [];
  return lengths.reduce((longest, length) => Math.max(longest, length), 0);
}

export function memberPart(index: number, conversion: Conversion | undefined): Part {
  return { of: (struct) => member(struct, index), conversion };
}

/** A member that the original struct lacks. */
export function constantPart(sql: string): Part {
  return { of: () => sql, conversion: undefined };
}

/** Passes the converted value, and the original, through `finish`. */
export function followedBy(
  conversion: Conversion | undefined,
  finish: (converted: string, original: string) => string,
): Conversion {
  if (!conversion) return plainConversion((value) => finish(value, value));
  return { ...conversion, build: (value, parts) => finish(conversion.build(value, parts), value) };
}

/** SQL for the converted value. The value is evaluated more than once, so it should be a column. */
export function converted(value: string, conversion: Conversion | undefined): string {
  return assemble(value, conversion, ({ list, element }) => {
    return `CASE WHEN ${list} IS NOT NULL THEN ${convertElements(list, element)} END`;
  });
}

/** A list whose elements need more nested lambdas than are cheap. */
interface DeepList {
  readonly list: string;
  readonly element: Conversion;
  /** The conditions, outermost first, under which the result depends on the list. */
  readonly guards: readonly string[];
}

/** SQL for the converted value, in which `convertDeep` gives the SQL for each deep list. */
function assemble(
  value: string,
  conversion: Conversion | undefined,
  convertDeep: (deep: DeepList) => string,
  outerGuards: readonly string[] = [],
): string {
  if (!conversion) return value;
  const guards = [...outerGuards, `${value} IS NOT NULL`];
  const parts = conversion.parts.map(({ of, repeated, conversion: inner }) => {
    if (!repeated || !inner) return assemble(of(value), inner, convertDeep, guards);
    if (lambdaDepth(inner) >= MAX_NESTED_LAMBDAS) return convertDeep({ list: of(value), element: inner, guards });
    return rebuildList(of(value), (element) => converted(element, inner));
  });
  return conversion.build(value, parts);
}

/** Up to this many, lambdas inside each other are cheaper than converting level by level. */
const MAX_NESTED_LAMBDAS = 5;

function lambdaDepth(conversion: Conversion | undefined): number {
  const depths = conversion?.parts.map((part) => lambdaDepth(part.conversion) + (part.repeated ? 1 : 0)) ?? [];
  return depths.reduce((deepest, depth) => Math.max(deepest, depth), 0);
}

/** The deep lists of all the elements are joined into one list, which is converted and then cut up again. */
function convertElements(list: string, conversion: Conversion): string {
  const [element, zipped] = [`${HIDDEN}element`, `${HIDDEN}zipped`];
  const results: string[] = [];
  assemble(element, conversion, ({ list: inner, element: innerConversion, guards }) => {
    const guarded = guards.reduceRight((sql, guard) => `CASE WHEN ${guard} THEN ${sql} END`, inner);
    const lists = `list_transform(${list}, lambda ${element}: ${guarded})`;
    results.push(regroup(convertElements(`flatten(${lists})`, innerConversion), lists));
    return "";
  });
  let next = 1;
  const body = assemble(member(zipped, 0), conversion, () => member(zipped, next++));
  return `list_transform(list_zip(${[list, ...results].join(", ")}), lambda ${zipped}: ${body})`;
}

/** The inverse of `flatten`: cuts `flat` into lists as long as those of `lists`, and null where they are. */
export function regroup(flat: string, lists: string): string {
  const [item, index, both] = [`${HIDDEN}item`, `${HIDDEN}index`, `${HIDDEN}both`];
  // DuckDB has no running sum over a list. So each list gives a mark and then a null for each of its elements, and
  // the number of elements before a list is the position of its mark less the number of marks so far.
  const marks = `flatten(list_transform(${member(both, 1)}, lambda ${item}: list_resize([true], coalesce(${item}, 0) + 1)))`;
  const positions = `list_transform(${marks}, lambda ${item}, ${index}: CASE WHEN ${item} THEN ${index} END)`;
  const starts = `list_filter(${positions}, lambda ${item}: ${item} IS NOT NULL)`;
  const before = `${member(item, 0)} - ${index}`;
  // `list_slice` would copy the whole of `flat` for each list.
  const slice = `list_select(${member(both, 0)}, generate_series(${before} + 1, ${before} + ${member(item, 1)}))`;
  const slices = `list_transform(list_zip(${starts}, ${member(both, 1)}), lambda ${item}, ${index}: ${slice})`;
  const lengths = `list_transform(${lists}, lambda ${item}: len(${item}))`;
  // `flat` goes in as an argument, since in the lambda's body it would be copied.
  return `list_transform([struct_pack(flat := ${flat}, lengths := ${lengths})], lambda ${both}: ${slices})[1]`;
}
