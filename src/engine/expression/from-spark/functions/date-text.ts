import { isNumeric, type Type } from "../../../../model/types/types.js";
import { convert } from "../core/casts.js";
import { expect } from "../core/coercion.js";
import { literalText } from "../core/literals.js";
import { failureOn, once, orFail, requiring, term, refuseTypes, type Term } from "../core/term.js";
import { formatTime, parseTime } from "../core/time-patterns.js";
import { DATE, INSTANT, isTemporal, LONG, STRING, TIMESTAMP } from "../core/types.js";
import { clockTime } from "./dates.js";
import { entry, type Entries, type Entry } from "./entry.js";

const DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss";

const patternOf = (given: Term | undefined, name: string): string =>
  given ? literalText(given, name) : DEFAULT_PATTERN;

function parsed(value: Term, pattern: string, to: Type, name: string): Term {
  const sql = once([expect(value, STRING, name).sql], (text) => {
    const time = parseTime(text, pattern, name, to.kind === "timestamp" ? "ignore" : "apply");
    if (name.startsWith("try_")) return time;
    return orFail(time, `${text} IS NOT NULL`, failureOn(text, `does not fit the pattern '${pattern}' of ${name}`));
  });
  return convert(term(sql, TIMESTAMP), to);
}

const reading = (to: Type): Entry =>
  entry(1, 2, ([value, pattern], name) => {
    if (value.type.kind === "timestamp" && /^(try_)?to_timestamp$/.test(name)) refuseTypes(name, value.type);
    if (!(pattern as Term | undefined)) {
      const isNumber = isNumeric(value.type) && name === "to_timestamp";
      if (isNumber) return convert(value.type.kind === "decimal" ? refuseTypes(name, value.type) : value, to);
      return convert(isTemporal(value.type) ? value : expect(value, STRING, name), to, name.startsWith("try_"));
    }
    const format = literalText(pattern, name);
    return isTemporal(value.type) ? convert(value, to) : parsed(value, format, to, name);
  });

const unixTimestamp = (minArgs: number): Entry =>
  entry(minArgs, 2, (terms, name) => {
    const [value = term("get_current_timestamp()", INSTANT), pattern] = terms as readonly Term[];
    if (isNumeric(value.type)) refuseTypes(name, value.type);
    const time = isTemporal(value.type) ? value : parsed(value, patternOf(pattern, name), INSTANT, name);
    return term(`epoch_us(${clockTime(time, name)}) // 1000000`, LONG);
  });

const dateFormat = entry(2, 2, ([value, pattern], name) =>
  term(formatTime(clockTime(value, name), literalText(pattern, name), name), STRING),
);

export const DATE_TEXT: Entries = {
  date_format: dateFormat,
  "to_char to_varchar": entry(2, 2, (terms, name) =>
    isTemporal(terms[0].type) ? dateFormat.translate(terms, name) : refuseTypes(name, terms[0].type),
  ),
  from_unixtime: entry(1, 2, ([seconds, pattern], name) => {
    // Spark lets a larger count wrap around.
    const clock = (x: string): string =>
      requiring(`${x} BETWEEN -9e12 AND 9e12`, `make_timestamp(${x} * 1000000)`, x, `in ${name}`);
    return term(formatTime(once([expect(seconds, LONG, name).sql], clock), patternOf(pattern, name), name), STRING);
  }),
  "to_date try_to_date": reading(DATE),
  "to_timestamp try_to_timestamp to_timestamp_ltz": reading(INSTANT),
  to_timestamp_ntz: reading(TIMESTAMP),
  unix_timestamp: unixTimestamp(0),
  to_unix_timestamp: unixTimestamp(1),
};
