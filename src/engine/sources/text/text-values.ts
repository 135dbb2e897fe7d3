import { childrenOf, formatType, isPrimitive, type Schema } from "../../../model/types/types.js";
import { complain, inColumn, noValue, shown } from "../../sql/conform.js";
import { member, rebuildList, regroup } from "../../sql/conversion.js";
import { cast, HIDDEN, packStruct, sqlNames, textLiteral } from "../../sql/sql-text.js";
import { membersOf } from "./json-members.js";
import { jsonValues } from "./json-text.js";
import { misfit } from "./scalar-values.js";
import { trimmed } from "./text-format.js";
import type { Stages } from "./stages.js";
import { isNested, optional, orDefault, scalar, within, type Target, type Texts } from "./text-target.js";

// SQL that converts CSV cells and JSON values to the types of fields, and fails on a value that its field cannot hold
// exactly. The SQL grows linearly with the depth of nesting, because each level is computed once, as one of the
// `Stages`. It stays small for wide rows, because columns of the same type share one expression.

/** SQL for the value of each cell. `notNull` is still to be applied. */
export function fromCells(cells: readonly (Target & { readonly sql: string })[], stages: Stages): string[] {
  const targets = cells.map((cell) => ({ ...cell, field: optional(cell.field), isCell: true }));
  const { apart, values } = siblings(targets, stages, false, (use) => use((index) => cells[index]!.sql));
  return values((index) => cells[index]!.sql, apart).map((value, index) => cast(value, cells[index]!.field.type));
}

/** SQL for the value of each field, from a list that `membersOf` gave. `orDefault` is still to be applied. */
export function fromMembers(members: string, fields: Schema, owner: Omit<Target, "field">, stages: Stages): string[] {
  const text = (index: number): string => `${members}[${index + 1}]`;
  const targets = fields.map((field) => within(owner, optional(field)));
  const { apart, values } = siblings(targets, stages, false, (use) => use(text));
  return values(text, apart).map((value, index) => cast(value, fields[index]!.type));
}

/**
 * Sharing SQL costs a little for each row, so in a large file it is used only for this many similar columns or more.
 */
const MIN_SHARING = 16;

/** Gives SQL for the text of the sibling at an index. */
type TextOf = (index: number) => string;

/**
 * Converts the columns of a row, or the members of a struct. Nested columns, and groups of columns that share their
 * SQL, are converted separately: `apart` has their SQL, in the form of `Texts`. `values` takes those results for one
 * row or struct, and gives SQL for every column.
 */
function siblings(
  targets: readonly Target[],
  stages: Stages,
  repeated: boolean,
  each: (use: (text: TextOf) => string) => string,
): { apart: string[]; values: (text: TextOf, results: readonly string[]) => string[] } {
  const apart: string[] = [];
  const takers = new Map<number, (results: readonly string[]) => string>();
  const groups = new Map<string, number[]>();
  targets.forEach((target, index) => {
    const { type } = target.field;
    if (isNested(target)) {
      const texts: Texts = { repeated, map: (convert) => each((text) => convert(text(index))) };
      const position = apart.push(nested(texts, target, stages)) - 1;
      takers.set(index, (results) => results[position]!);
    } else if (isPrimitive(type) && !(target.isCell && type.kind === "string")) {
      const key = formatType(type) + JSON.stringify(target.textFormat);
      if (!groups.get(key)?.push(index)) groups.set(key, [index]);
    }
  });
  for (const group of groups.values()) {
    if (group.length < (stages.few ? 2 : MIN_SHARING)) continue;
    const [item, number] = [`${HIDDEN}sibling`, `${HIDDEN}sibling_number`];
    const first = targets[group[0]!]!;
    const columns = group.map((index) => textLiteral(inColumn(targets[index]!.at.path)));
    const at = { ...first.at, place: `concat(${first.at.place}, [${columns.join(", ")}][${number}])`, path: "" };
    const convert = `lambda ${item}, ${number}: ${scalar(item, { ...first, at })}`;
    const position =
      apart.push(stages.name(each((text) => `list_transform([${group.map(text).join(", ")}], ${convert})`))) - 1;
    group.forEach((index, offset) => takers.set(index, (results) => `${results[position]}[${offset + 1}]`));
  }
  return {
    apart,
    values: (text, results) =>
      targets.map((target, index) => takers.get(index)?.(results) ?? scalar(text(index), target)),
  };
}

/** SQL for the structs, lists or maps that the texts spell, in the form of `Texts`. */
function nested(texts: Texts, target: Target, stages: Stages): string {
  const { field, at } = target;
  const { type } = field;
  const { repeated } = texts;
  const [source, owner] = target.isCell
    ? [jsonInCells(texts, target, stages), { at, textFormat: {} }]
    : [texts, target];
  const open = (bracket: string, parts: (json: string) => string): string =>
    stages.name(
      source.map((json) => {
        const absent = `WHEN ${json} IS NULL OR ${json} = 'null' THEN ${noValue(field, at)}`;
        return `CASE ${absent} WHEN prefix(${json}, '${bracket}') THEN ${parts(json)} ELSE ${misfit(`left(${json}, 80)`, field, at)} END`;
      }),
    );
  // The result is null where the first of the columns is.
  const combine = (columns: readonly string[], build: (values: readonly string[]) => string): string => {
    const guarded = (values: readonly string[]): string =>
      `CASE WHEN ${values[0]} IS NOT NULL THEN ${build(values)} END`;
    if (!repeated) return guarded(columns);
    if (columns.length === 1) return rebuildList(columns[0]!, (value) => guarded([value]));
    return rebuildList(`list_zip(${columns.join(", ")})`, (row) =>
      guarded(columns.map((_, index) => member(row, index))),
    );
  };
  const elements = (lists: string, element: Target): string => {
    if (!isNested(element)) return combine([lists], ([list]) => rebuildList(list!, (text) => scalar(text, element)));
    const flat = repeated ? `flatten(${lists})` : lists;
    const values = nested({ repeated: true, map: (convert) => rebuildList(flat, convert) }, element, stages);
    return repeated ? stages.name(regroup(values, lists)) : combine([lists], () => values);
  };

  if (type.kind === "list")
    return elements(
      open("[", (json) => jsonValues(json, "array")),
      within(owner, type.element),
    );
  if (type.kind === "map") {
    const keys = elements(
      open("{", (json) => `json_keys(${json})`),
      { ...within(owner, type.key), isCell: true },
    );
    const values = elements(
      open("{", (json) => jsonValues(json, "object")),
      within(owner, type.value),
    );
    return combine([stages.name(keys), values], ([keys, values]) => {
      const twice = complain(at, "'the map with the keys '", shown(keys!), "' has a key twice.'");
      return `CASE WHEN list_unique(${keys}) < len(${keys}) THEN ${twice} ELSE map(${keys}, ${values}) END`;
    });
  }
  const fields = childrenOf(type);
  const lists = open("{", (json) => membersOf(json, fields, at));
  const textIn =
    (list: string): TextOf =>
    (index) =>
      `${list}[${index + 1}]`;
  const targets = fields.map((child) => within(owner, optional(child)));
  const { apart, values } = siblings(targets, stages, repeated, (use) =>
    repeated ? rebuildList(lists, (list) => use(textIn(list))) : use(textIn(lists)),
  );
  return combine([lists, ...apart], ([list, ...results]) => {
    const text = textIn(list!);
    const members = values(text, results).map((value, index) =>
      orDefault(value, fields[index]!, targets[index]!.at, text(index)),
    );
    return packStruct(sqlNames(fields), members);
  });
}

function jsonInCells({ repeated, map }: Texts, { field, at }: Target, stages: Stages): Texts {
  const json = stages.name(
    map((cell) => {
      const refused = misfit(shown(cell), field, at, ": write it as JSON");
      return `CASE WHEN json_valid(${cell}) THEN ${trimmed(cell)} WHEN ${trimmed(cell)} <> '' THEN ${refused} END`;
    }),
  );
  return { repeated, map: (convert) => (repeated ? rebuildList(json, convert) : convert(json)) };
}
