// Pruning and the engine must see the same `current_date`, even if midnight passes between them. So the clock is read
// once, and each function that would read it gives that value.
import { literal } from "../sql/sql-text.js";

const DAY = 86_400_000;

/** SQL for the value of each function of the clock that has no arguments, with or without its parentheses. */
export function clockValues(milliseconds: number): ReadonlyMap<string, string> {
  const micros = BigInt(milliseconds) * 1000n;
  const time = literal({ kind: "time" }, micros % (BigInt(DAY) * 1000n));
  const values = {
    "now current_timestamp get_current_timestamp transaction_timestamp": literal({ kind: "timestamptz" }, micros),
    "localtimestamp current_localtimestamp": literal({ kind: "timestamp" }, micros),
    "current_date today": literal({ kind: "date" }, Math.floor(milliseconds / DAY)),
    "localtime current_localtime": time,
    "current_time get_current_time": `CAST(${time} AS TIMETZ)`,
  };
  return new Map(Object.entries(values).flatMap(([names, sql]) => names.split(" ").map((name) => [name, sql])));
}

const CALL = String.raw`(?:now|today|ag[eo]|(?:get_current|transaction)_time\w*|current_(?:date|localtime\w*)|pg_\w+_time)"?\s*\(`;
const READS_CLOCK = new RegExp(String.raw`\b(?:${CALL}|(?:current_|local)(?:date|time|timestamp)\b)`, "i");
/** A macro does not replace a function that is named with its schema. */
const ESCAPES_MACROS = new RegExp(String.raw`\.\s*"?${CALL}|\btxid_current\b`, "i");

/** Whether the SQL may read the clock. When in doubt, it says yes. */
export function mayReadClock(sql: string): boolean {
  return READS_CLOCK.test(sql) || ESCAPES_MACROS.test(sql);
}

/** Whether the SQL may have a constant with another value in each statement, in spite of `clockMacros`. */
export function escapesMacros(sql: string): boolean {
  return ESCAPES_MACROS.test(sql);
}

/** Statements that stop the clock for the rest of a session. DuckDB prefers a temporary macro to its own function. */
export function clockMacros(milliseconds: number): string[] {
  const values = clockValues(milliseconds);
  const age = `age(a) AS system.main.age(${values.get("today")}, a), (a, b) AS system.main.age(a, b)`;
  const macros = [age, ...Array.from(values, ([name, sql]) => `"${name}"() AS ${sql}`)];
  return macros.map((macro) => `CREATE OR REPLACE TEMPORARY MACRO ${macro}`);
}
