import { InputError, quoted } from "../../../../util/errors.js";
import { unsupported } from "../../../../model/values/spark-tokens.js";
import { cast } from "../../../sql/sql-text.js";
import { convert, floorDivide } from "../core/casts.js";
import { expect } from "../core/coercion.js";
import { fromUnits } from "../core/decimals.js";
import { addMonths, UNIT_SIZES } from "../core/intervals.js";
import { literalFlag, literalText } from "../core/literals.js";
import { zoneOffset } from "../core/read-time.js";
import { failure, once, requiring, term, type Term } from "../core/term.js";
import { clockOf, instantOf } from "../core/to-text.js";
import { DATE, decimal, DOUBLE, INSTANT, INT, isTemporal, LONG, STRING, TIMESTAMP } from "../core/types.js";
import { byName, entry, except, strict, typed, type Entries, type Entry } from "./entry.js";

/** The time of day in UTC. Spark reads text as an instant first, so a zone in it counts. */
export function clockTime(value: Term, owner: string): string {
  return convert(isTemporal(value.type) ? value : expect(value, INSTANT, owner), TIMESTAMP).sql;
}

const DATE_PARTS = byName<(date: string) => string>({
  "year years y yr yrs": (date) => `year(${date})`,
  yearofweek: (date) => `isoyear(${date})`,
  "quarter qtr": (date) => `quarter(${date})`,
  "month months mon mons": (date) => `month(${date})`,
  "week weeks w weekofyear": (date) => `weekofyear(${date})`,
  "day days d dayofmonth": (date) => `day(${date})`,
  "dayofweek dow": (date) => `dayofweek(${date}) + 1`,
  "dayofweek_iso dow_iso": (date) => `isodow(${date})`,
  "doy dayofyear": (date) => `dayofyear(${date})`,
});
const TIME_PARTS = byName({
  "hour hours h hr hrs": "hour",
  "minute minutes m min mins": "minute",
  "second seconds s sec secs": "second",
});

function partOf(part: string, value: Term, name: string): Term {
  const [ofDate, ofTime] = [DATE_PARTS.get(part), TIME_PARTS.get(part)];
  if (ofDate) return term(ofDate(expect(value, DATE, name).sql), INT);
  return term(`${ofTime ?? unsupported(`${name} of ${quoted(part)}`)}(${clockTime(value, name)})`, INT);
}

const extract = entry(2, 2, ([unit, value], name) => {
  const part = literalText(unit, name, "field").toLowerCase();
  if (/^(weekofyear|dayofmonth|dayofyear)$/.test(part)) unsupported(`${name} of ${quoted(part)}`);
  if (TIME_PARTS.get(part) !== "second") return partOf(part, value, name);
  return term(fromUnits(`microsecond(${clockTime(value, name)})`, 6), decimal(8, 6));
});

const DATE_UNITS = { "year yyyy yy": "year", quarter: "quarter", "month mon mm": "month", week: "week" };
const TIME_UNITS = {
  "day dd": "day",
  hour: "hour",
  minute: "minute",
  second: "second",
  millisecond: "millisecond",
  microsecond: "microsecond",
};

function truncated(clock: string, unit: Term, units: ReadonlyMap<string, string>, name: string): Term {
  const word = literalText(unit, name).toLowerCase();
  return term(`date_trunc('${units.get(word) ?? unsupported(`${name} to ${quoted(word)}`)}', ${clock})`, TIMESTAMP);
}

const MONTHS_IN = byName({ year: 12, quarter: 3, month: 1 });
const MICROS_IN = byName<number>({
  week: 7 * UNIT_SIZES.day,
  day: UNIT_SIZES.day,
  hour: 3600e6,
  minute: 60e6,
  second: 1e6,
  millisecond: 1000,
  microsecond: 1,
});

function unitOf(unit: Term, name: string): { months: number | undefined; micros: number | undefined } {
  const word = literalText(unit, name, "unit").toLowerCase();
  const [months, micros] = [MONTHS_IN.get(word), MICROS_IN.get(word)];
  return (months ?? micros) ? { months, micros } : unsupported(`${name} in ${quoted(word)}`);
}

const timestampAdd = entry(3, 3, ([unit, count, value], name) => {
  const { months, micros } = unitOf(unit, name);
  const [clock, steps] = [clockTime(value, name), expect(count, LONG, name).sql];
  const sum = months
    ? addMonths(clock, `${steps} * ${months}`)
    : `make_timestamp(epoch_us(${clock}) + ${steps} * ${micros})`;
  return convert(term(sum, TIMESTAMP), value.type.kind === "timestamp" ? TIMESTAMP : INSTANT);
});

const monthNumber = (date: string): string => `(year(${date}) * 12 + month(${date}))`;
const sinceMonthStart = (clock: string): string => `(epoch_us(${clock}) - epoch_us(date_trunc('month', ${clock})))`;

const timestampDiff = entry(3, 3, ([unit, ...ends], name) => {
  const { months, micros } = unitOf(unit, name);
  const sql = once(
    ends.map((it) => clockTime(it, name)),
    (start, end) => {
      if (!months) return `(epoch_us(${end}) - epoch_us(${start})) // ${micros}`;
      // Java moves the end by a day if its time of day leaves the last day incomplete, and then compares dates.
      const [from, to, early, late] = [
        cast(start, DATE),
        cast(end, DATE),
        `CAST(${start} AS TIME)`,
        `CAST(${end} AS TIME)`,
      ];
      const last = `(${to} + CASE WHEN ${to} > ${from} AND ${late} < ${early} THEN -1 WHEN ${to} < ${from} AND ${late} > ${early} THEN 1 ELSE 0 END)`;
      return `((${monthNumber(last)} - ${monthNumber(from)}) * 32 + day(${last}) - day(${from})) // 32 // ${months}`;
    },
  );
  return term(sql, LONG);
});

const monthsBetween = entry(2, 3, ([first, second, rounds], name) => {
  const sql = once([clockTime(first, name), clockTime(second, name)], (end, start) => {
    const months = cast(`${monthNumber(end)} - ${monthNumber(start)}`, DOUBLE);
    const isLast = (clock: string): string => `${cast(clock, DATE)} = last_day(${clock})`;
    const exact = `(${months} + (${sinceMonthStart(end)} // 1000000 - ${sinceMonthStart(start)} // 1000000) / ${31 * 86_400}e0)`;
    const value =
      (rounds as Term | undefined) && !literalFlag(rounds, name) ? exact : `floor(${exact} * 1e8 + 0.5) / 1e8`;
    return `CASE WHEN day(${end}) = day(${start}) OR (${isLast(end)} AND ${isLast(start)}) THEN ${months} ELSE ${value} END`;
  });
  return term(sql, DOUBLE);
});

const addDays = (sign: string): Entry =>
  except(
    ["long", "float", "double", "decimal"],
    typed([DATE, INT], DATE, (date, days) => `${date} ${sign} ${days}`),
  );
const daysBetween = typed([DATE, DATE], INT, (end, start) => `${end} - ${start}`);
const withUnit = (without: Entry, other: Entry): Entry =>
  entry(2, 3, (terms, name) => (terms.length === 2 ? without : other).translate(terms, name));

const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

const nextDay = entry(2, 2, ([value, day], name) => {
  const word = literalText(day, name, "day").toLowerCase();
  const index = WEEKDAYS.findIndex((it) => [it, it.slice(0, 2), it.slice(0, 3)].includes(word));
  if (index < 0) throw new InputError(`${quoted(word)} is not a day of the week.`);
  return term(
    once(
      [expect(value, DATE, name).sql],
      (date) => `${date} + ${cast(`(${index + 7} - isodow(${date})) % 7 + 1`, INT)}`,
    ),
    DATE,
  );
});

/** Sixty seconds are the next minute. */
function makeTimestamp(year: string, month: string, day: string, hour: string, minute: string, second: string): string {
  const micros = `epoch_us(make_date(${year}, ${month}, ${day})) + ${cast(`${hour} * 60 + ${minute}`, LONG)} * 60000000 + ${cast(`${second} * 1000000`, LONG)}`;
  const isValid = `${hour} BETWEEN 0 AND 23 AND ${minute} BETWEEN 0 AND 59 AND ${second} BETWEEN 0 AND 60`;
  return `CASE WHEN ${isValid} THEN make_timestamptz(${micros}) ELSE ${failure("make_timestamp is given no time of day.")} END`;
}

/** Before 1970, editions of the zones' database give the same zone different histories. */
const shiftZone = entry(2, 2, ([value, given], name) => {
  const zone = literalText(given, name, "zone");
  const [offset, clock] = [zoneOffset(zone), clockTime(value, name)];
  const isFromUtc = name === "from_utc_timestamp";
  if (offset !== undefined)
    return term(`make_timestamptz(epoch_us(${clock}) + ${(isFromUtc ? offset : -offset) * 1e6})`, INSTANT);
  if (!isRegion(zone)) unsupported(`the time zone ${quoted(zone)}`);
  const shifted = (x: string): string => {
    if (isFromUtc) return instantOf(`timezone('${zone}', ${instantOf(x)})`);
    // Of a time that occurs twice Java takes the earlier, and ICU the later.
    const dayBefore = `make_timestamptz(epoch_us(timezone('${zone}', ${x} - INTERVAL 1 DAY)) + ${UNIT_SIZES.day})`;
    return `CASE WHEN timezone('${zone}', ${dayBefore}) = ${x} THEN ${dayBefore} ELSE timezone('${zone}', ${x}) END`;
  };
  return term(
    once([clock], (x) => requiring(`year(${x}) BETWEEN 1970 AND 9999`, shifted(x), x, `in the zone ${zone}`)),
    INSTANT,
  );
});

/** Java minds the case of a zone's letters. Some zones have two names, of which `Intl` lists the older. */
function isRegion(zone: string): boolean {
  return Intl.supportedValuesOf("timeZone").includes(zone) || OTHER_ZONES.test(zone);
}

const OTHER_ZONES =
  /^(Etc\/UTC|US\/(Eastern|Central|Mountain|Pacific)|Europe\/Kyiv|Asia\/(Kolkata|Kathmandu|Ho_Chi_Minh|Yangon)|America\/Argentina\/Buenos_Aires)$/;

const NOW = "get_current_timestamp()";
const sinceEpoch = (micros: number): Entry =>
  except(
    ["string", "date", "timestamp"],
    typed([INSTANT], LONG, (at) => floorDivide(`epoch_us(${at})`, micros)),
  );
const afterEpoch = (micros: number): Entry =>
  except(
    ["string", "float", "double", "decimal"],
    typed([LONG], INSTANT, (count) => `make_timestamptz(${count} * ${micros})`),
  );

export const DATES: Entries = {
  "year quarter month weekofyear day dayofmonth dayofweek dayofyear hour minute second": entry(1, 1, ([value], name) =>
    partOf(name, value, name),
  ),
  weekday: typed([DATE], INT, (date) => `isodow(${date}) - 1`),
  dayname: typed([DATE], STRING, (date) => `left(dayname(${date}), 3)`),
  monthname: typed([DATE], STRING, (date) => `left(monthname(${date}), 3)`),
  "extract date_part datepart": extract,
  "date_add dateadd": withUnit(addDays("+"), timestampAdd),
  date_sub: addDays("-"),
  "datediff date_diff": withUnit(daysBetween, timestampDiff),
  timestampadd: timestampAdd,
  timestampdiff: timestampDiff,
  add_months: typed([DATE, INT], DATE, addMonths),
  months_between: monthsBetween,
  last_day: typed([DATE], DATE, (date) => `last_day(${date})`),
  next_day: nextDay,
  trunc: entry(2, 2, ([value, unit], name) =>
    convert(truncated(expect(value, DATE, name).sql, unit, byName(DATE_UNITS), name), DATE),
  ),
  date_trunc: entry(2, 2, ([unit, value], name) =>
    convert(truncated(clockTime(value, name), unit, byName(DATE_UNITS, TIME_UNITS), name), INSTANT),
  ),
  make_date: typed([INT, INT, INT], DATE, (year, month, day) => `make_date(${year}, ${month}, ${day})`),
  make_timestamp: strict([INT, INT, INT, INT, INT, decimal(16, 6)], INSTANT, makeTimestamp),
  "from_utc_timestamp to_utc_timestamp": shiftZone,
  unix_date: except(
    ["string", "timestamp", "timestamptz"],
    typed([DATE], INT, (date) => `${date} - DATE '1970-01-01'`),
  ),
  date_from_unix_date: typed([INT], DATE, (days) => `DATE '1970-01-01' + ${days}`),
  unix_seconds: sinceEpoch(1e6),
  unix_millis: sinceEpoch(1000),
  unix_micros: sinceEpoch(1),
  timestamp_seconds: afterEpoch(1e6),
  timestamp_millis: afterEpoch(1000),
  timestamp_micros: afterEpoch(1),
  "now current_timestamp": typed([], INSTANT, () => NOW),
  localtimestamp: typed([], TIMESTAMP, () => clockOf(NOW)),
  "current_date curdate": typed([], DATE, () => clockOf(NOW)),
  current_timezone: typed([], STRING, () => "'UTC'"),
};
