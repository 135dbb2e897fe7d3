import { quoted } from "../../../../util/errors.js";
import { isInteger, type Type } from "../../../../model/types/types.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { parseScaled } from "../../../../model/values/value-text.js";
import { sparkTypeName } from "../../../../model/types/spark-names.js";
import { cast } from "../../../sql/sql-text.js";
import { convert } from "./casts.js";
import { isInterval, term, refuseTypes, type Interval, type IntervalUnit, type Operand, type Term } from "./term.js";
import { DATE, INSTANT, INT, isTemporal, LONG, STRING, TIMESTAMP } from "./types.js";

/** Months, or microseconds. */
export const UNIT_SIZES = { year: 12, month: 1, day: 86_400e6, hour: 3600e6, minute: 60e6, second: 1e6 } as const;
const UNITS = Object.keys(UNIT_SIZES) as IntervalUnit[];

const OTHER_UNITS = new Map<string, readonly [IntervalUnit, number]>([
  ["week", ["day", 7 * UNIT_SIZES.day]],
  ["millisecond", ["second", 1000]],
  ["microsecond", ["second", 1]],
]);

export const isMonthly = (unit: IntervalUnit): boolean => unit === "year" || unit === "month";
const smaller = (a: IntervalUnit, b: IntervalUnit): IntervalUnit => (UNITS.indexOf(a) > UNITS.indexOf(b) ? a : b);
const interval = (sql: string, unit: IntervalUnit): Interval => ({ interval: unit, sql: cast(sql, LONG) });

/** From what follows the word INTERVAL: `1 DAY`, `'1' DAY`, `'1 day 2 hours'` or `'1 02:03' DAY TO MINUTE`. */
export function intervalLiteral(text: string): Interval {
  const refused = (): never => unsupported(`the interval ${quoted(text)}`);
  const bare = text
    .toLowerCase()
    .replace(/['"]/g, " ")
    .trim()
    .replace(/^interval\s+/, "");
  const words = (spelledOut(bare) ?? bare).replace(/([+-])\s+/g, "$1").split(/\s+/);
  let [total, end]: [bigint, IntervalUnit?] = [0n];
  for (let index = 0; index < words.length; index += 2) {
    const [count, name] = [words[index]!, words[index + 1]?.replace(/s$/, "")];
    const plain = UNITS.find((it) => it === name);
    const [unit, size] = plain ? [plain, UNIT_SIZES[plain]] : (OTHER_UNITS.get(name ?? "") ?? refused());
    const isNumber = (name === "second" ? /^[+-]?\d{1,12}(\.\d{1,6})?$/ : /^[+-]?\d{1,9}$/).test(count);
    if (!isNumber || (end && isMonthly(end) !== isMonthly(unit))) refused();
    total += (parseScaled(count, 6)! * BigInt(size)) / 1_000_000n;
    end = smaller(end ?? unit, unit);
  }
  if (BigInt.asIntN(isMonthly(end!) ? 32 : 64, total) !== total) refused();
  return { ...interval(String(total), end!), fixed: true };
}

/** `1 02:03 day to minute` as `1 day 02 hour 03 minute`. */
function spelledOut(text: string): string | undefined {
  const [, sign, fields, from, to] = /^([+-]?)(\d[\d:. -]*\d) +(\w+) +to +(\w+)$/.exec(text) ?? [];
  const units = UNITS.slice(UNITS.indexOf(from as IntervalUnit), UNITS.indexOf(to as IntervalUnit) + 1);
  const shapes = {
    year: "",
    month: "-(0?\\d|1[01])",
    day: "",
    hour: " ([01]?\\d|2[0-3])",
    minute: ":([0-5]?\\d)",
    second: ":([0-5]?\\d(?:\\.\\d+)?)",
  };
  const counts = new RegExp(
    `^(\\d+)${units
      .slice(1)
      .map((unit) => shapes[unit])
      .join("")}$`,
  ).exec(fields ?? "");
  return counts && units.length > 1
    ? units.map((unit, index) => `${sign}${counts[index + 1]} ${unit}`).join(" ")
    : undefined;
}

export const addMonths = (sql: string, months: string): string => `${sql} + to_months(${cast(months, INT)})`;

function shift(value: Term, by: Interval): Term {
  const { type } = value;
  if (type.kind === "string" && !isMonthly(by.interval)) return convert(shift(convert(value, INSTANT), by), STRING);
  if (!isTemporal(type)) refuseTypes("adding an interval", type);
  if (type.kind === "date" && by.interval === "day")
    return term(`${value.sql} + ${cast(`${by.sql} // ${UNIT_SIZES.day}`, INT)}`, DATE);
  const clock = convert(value, TIMESTAMP).sql;
  if (isMonthly(by.interval)) return convert(term(addMonths(clock, by.sql), TIMESTAMP), type);
  return convert(
    term(`make_timestamp(epoch_us(${clock}) + ${by.sql})`, TIMESTAMP),
    type.kind === "date" ? INSTANT : type,
  );
}

export const negated = (value: Interval): Interval => interval(`(- ${value.sql})`, value.interval);

/** Arithmetic in which a side is a date, a timestamp or an interval. */
export function timeArithmetic(operator: string, left: Operand, right: Operand): Operand {
  const refused = (): never =>
    unsupported(
      `${operator} on ${[left, right].map((it) => (isInterval(it) ? "an interval" : sparkTypeName(it.type))).join(" and ")}`,
    );
  const isSum = operator === "+" || operator === "-";
  if (isInterval(left) && isInterval(right)) {
    if (isMonthly(left.interval) !== isMonthly(right.interval)) refused();
    return isSum ? interval(`${left.sql} ${operator} ${right.sql}`, smaller(left.interval, right.interval)) : refused();
  }
  if (isInterval(left)) return operator === "+" || operator === "*" ? timeArithmetic(operator, right, left) : refused();
  if (isInterval(right)) {
    if (isSum) return shift(left, operator === "+" ? right : negated(right));
    if (operator !== "*" || !isInteger(left.type)) refused();
    return interval(`${right.sql} * ${left.sql}`, isMonthly(right.interval) ? "month" : "second");
  }
  const isDays = ({ type }: Term): boolean => isInteger(type) && type.kind !== "long";
  if (isSum && left.type.kind === "date" && isDays(right))
    return term(`${left.sql} ${operator} ${cast(right.sql, INT)}`, DATE);
  if (operator === "+" && isDays(left) && right.type.kind === "date") return timeArithmetic(operator, right, left);
  if (operator !== "-" || !isTemporal(left.type) || !isTemporal(right.type)) refused();
  const [end, start] = [left, right].map((side) => `epoch_us(${convert(side, TIMESTAMP).sql})`);
  return interval(`${end} - ${start}`, left.type.kind === "date" && right.type.kind === "date" ? "day" : "second");
}

/** An interval is cast to the number of its smallest unit. */
export function intervalAsNumber(value: Interval, to: Type, orNull: boolean): Term {
  if (!isInteger(to)) unsupported(`a cast from an interval to ${sparkTypeName(to)}`);
  return convert(term(`${value.sql} // ${UNIT_SIZES[value.interval]}`, LONG), to, orNull);
}
