// An error that SQL raises is only text. So the parts of its place travel in that text as tags, which are taken out
// before anyone sees it. A tag is a JSON object between two markers that no user's value contains.
import { randomBytes } from "node:crypto";
import type { ErrorPlace } from "../../util/errors.js";
import { textLiteral } from "./sql-text.js";

const MARKER = randomBytes(6).toString("hex");

export interface RowPlace extends ErrorPlace {
  /** The index of the row's file among the source's files. Two of them can have one name. */
  readonly part?: number;
}

/** The text of a tag. A later tag overrides an earlier one. */
export function tag(place: RowPlace): string {
  return MARKER + JSON.stringify(place) + MARKER;
}

/** SQL for a tag whose `key` has a value that only the query knows. */
export function tagOf(key: keyof ErrorPlace, value: string, known: RowPlace = {}): string {
  const rest = JSON.stringify(known).replace(/^\{(\})?/, (_, empty?: string) => empty ?? ",");
  return `concat('${MARKER}{"${key}":', to_json(${value}), ${textLiteral(rest + MARKER)})`;
}

/** SQL for words such as "Line 7 of orders.csv", with their tag. */
export function placeOfRow(unit: "row" | "line", number: string, owner?: string, known?: RowPlace): string {
  const suffix = textLiteral(owner === undefined ? "" : ` of ${owner}`);
  return `concat('${unit === "row" ? "Row" : "Line"} ', ${number}, ${suffix}, ${tagOf(unit, number, known)})`;
}

/** Separates the words of a raised message from its tags. */
export function untag(text: string): { message: string; place: RowPlace } {
  const pieces = text.split(MARKER);
  const tags = pieces.filter((_, index) => index % 2 === 1).map((json) => JSON.parse(json) as RowPlace);
  return {
    message: pieces.filter((_, index) => index % 2 === 0).join(""),
    place: Object.assign({}, ...tags) as RowPlace,
  };
}
