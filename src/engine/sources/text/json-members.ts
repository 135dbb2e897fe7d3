import type { Schema } from "../../../model/types/types.js";
import { complain, shown, type ValuePlace } from "../../sql/conform.js";
import { member, rebuildList } from "../../sql/conversion.js";
import { tagOf } from "../../sql/places.js";
import { textLiteral } from "../../sql/sql-text.js";
import { jsonValues } from "./json-text.js";
import { trimmed, bindOnce } from "./text-format.js";

/** Up to this many fields, searching a list for each is quicker than hashing and sorting. */
const FEW_FIELDS = 64;

/**
 * SQL for an object's values, as a list of JSON texts in the order of the fields. A key that the object lacks gives
 * null. A key that matches no field fails the query.
 */
export function membersOf(json: string, fields: Schema, at: ValuePlace): string {
  const names = fields.map(({ name }) => name);
  const literals = names.map(textLiteral);
  const isWide = names.length > FEW_FIELDS && !names.some((name) => name.includes("\0"));
  const lowered = `[${literals.map((name) => `lower(${name})`).join(", ")}]`;
  const known = names.slice(0, 30).join(", ") + (names.length > 30 ? ", ..." : "");
  const position = (key: string): string => {
    const exact = isWide ? `${indexAmong(key, names)} + 1` : `list_position([${literals.join(", ")}], ${key})`;
    const column = tagOf("column", at.path ? `concat(${textLiteral(`${at.path}.`)}, ${key})` : key);
    const unknown = complain(at, "'unknown key '", shown(key), textLiteral(`. The columns are: ${known}.`), column);
    return `coalesce(${exact}, list_position(${lowered}, lower(${trimmed(key)})), ${unknown})`;
  };
  const values = jsonValues(json, "object");
  const reordered = bindOnce(`row(${rebuildList(`json_keys(${json})`, position)}, ${values})`, (both) => {
    const [positions, items] = [member(both, 0), member(both, 1)];
    const twice = complain(at, `left(${json}, 80)`, "' has a key twice.'");
    const ordered = (isWide ? placeBySorting : placeBySearching)(items, positions, names.length);
    return `CASE WHEN list_unique(${positions}) < len(${positions}) THEN ${twice} ELSE ${ordered} END`;
  });
  return `CASE WHEN json_keys(${json}) = [${literals.join(", ")}] THEN ${values} ELSE ${reordered} END`;
}

/** SQL for the index from 0 of a text among distinct choices, none of which has a NUL, or null. It takes constant time. */
export function indexAmong(text: string, choices: readonly string[]): string {
  return `CAST(enum_code(TRY_CAST(${text} AS ENUM(${choices.map(textLiteral).join(", ")}))) AS INTEGER)`;
}

/** A list of this length that has each item at its position. */
function placeBySearching(items: string, positions: string, length: number): string {
  return rebuildList(`range(1, ${length + 1})`, (index) => `${items}[list_position(${positions}, ${index})]`);
}

/** As `placeBySearching`, but it sorts the items and pads each with nulls up to the position of the next. */
function placeBySorting(items: string, positions: string, length: number): string {
  const sorted = `list_sort(${positions})`;
  const ordered = `list_prepend(NULL, list_select(${items}, list_grade_up(${positions})))`;
  const spans = `list_zip(${ordered}, list_prepend(0, ${sorted}), list_append(${sorted}, ${length + 1}))`;
  const padded = rebuildList(
    spans,
    (span) => `list_resize([${member(span, 0)}], ${member(span, 2)} - ${member(span, 1)})`,
  );
  return `flatten(${padded})[2:]`;
}
