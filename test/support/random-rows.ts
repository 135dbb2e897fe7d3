import fc from "fast-check";
import { sql } from "../../src/index.js";

const LONG = "p".repeat(15);
const TIMES = [
  "0001-01-01T00:00:00",
  "1900-02-28T23:00:00",
  "1968-12-31T23:59:59.999999",
  "1969-12-31T00:00:00",
  "1969-12-31T23:00:00",
  "1969-12-31T23:59:59.999999",
  "1970-01-01T00:00:00",
  "1970-01-01T00:00:00.000001",
  "2024-02-29T23:59:59.080",
  "2024-02-29T23:59:59.080758",
  "2024-03-01T00:00:00",
  "9999-12-31T23:59:59.999999",
];
const bytes = (...items) => Uint8Array.from(items);

/** Few values for each type, so that rows and filters meet, and each at an edge where bounds or transforms go wrong. */
const COLUMNS = {
  flag: ["boolean", [true, false]],
  small: ["int", [-(2 ** 31), 1 - 2 ** 31, -11, -10, -1, 0, 1, 5, 9, 10, 2 ** 24 + 1, 2 ** 31 - 1]],
  big: ["long", [-(2n ** 63n), -10n, -1n, 0n, 5n, 2n ** 53n, 2n ** 53n + 1n, 2n ** 63n - 1n]],
  ratio: ["float", [NaN, -Infinity, Infinity, -0, 0, Math.fround(0.1), 1, -1.5, 2 ** 24]],
  score: ["double", [NaN, -Infinity, Infinity, -0, 0, 0.1, 1, 5e-324, -1.5, 2 ** 53, Number.MAX_VALUE]],
  price: ["decimal(6,2)", ["-9999.00", "-1.28", "-0.01", "0.00", "0.10", "1.00", "1.01", "123.45", "9999.99"]],
  wide: [
    "decimal(38,10)",
    ["-0.0000000001", "0.1000000000", "9007199254740993.0000000001", `${"9".repeat(28)}.9999999999`],
  ],
  text: [
    "string",
    [
      ...["", " ", "a", "A", "ab", "a%", "a_c", "a\\", "it's", "null", "NULL", "é", "\uffff", "🧊", "🧊🧊x", "a\0b"],
      ...["é", "\ud7ff", "\u{10ffff}", "🧊", "p"].flatMap((cut) => [`${LONG}${cut}z`, `${LONG}p${LONG}${cut}z`]),
      ...["\u{10ffff}".repeat(70), `${"é".repeat(200)}a`, `${"é".repeat(200)}b`, "z".repeat(300)],
    ],
  ],
  bytes: [
    "binary",
    [bytes(), bytes(0), bytes(0, 0), bytes(92, 39), bytes(127), bytes(128, 1, 2), new Uint8Array(300).fill(255)],
  ],
  day: ["date", ["0001-01-01", "1968-12-31", "1969-12-01", "1969-12-31", "1970-01-01", "2024-02-29", "9999-12-31"]],
  local: ["timestamp", TIMES],
  instant: ["timestamptz", TIMES.map((time) => `${time}Z`)],
};

const ICEBERG_COLUMNS = {
  clock: ["time", ["00:00:00", "00:00:00.000001", "12:00:00", "23:59:59.999999"]],
  key: [
    "uuid",
    ["00000000", "7fffffff", "80000000", "f79c3e09"].map((start) => `${start}-677c-4bbd-a479-3f349cb785e7`),
  ],
};

const columnsOf = (format) => ({ ...COLUMNS, ...(format === "iceberg" && ICEBERG_COLUMNS) });
const valuesOf = (format) => ({
  ...Object.fromEntries(Object.entries(columnsOf(format)).map(([name, [, values]]) => [name, values])),
  "point.x": COLUMNS.small[1],
  "point.label": COLUMNS.text[1],
});

export const randomSchema = (format) => ({
  id: "int not null",
  ...Object.fromEntries(Object.entries(columnsOf(format)).map(([name, [type]]) => [name, type])),
  point: "struct<x: int, label: string>",
});

/** Between them, every type that can be partitioned by, under every transform that takes it. */
export const PARTITIONINGS = {
  delta: [[], ["text", "flag", "small"], ["score", "price", "day"], ["instant", "big", "ratio"], ["local", "wide"]],
  iceberg: [
    [],
    ["text", "flag", "small", "score", "price", "day", "clock", "point.x"],
    ["instant", "big", "ratio", "local", "wide", "bytes", "key"],
    ["year(day)", "month(local)", "hour(instant)", "truncate(10, small)", "truncate(2, text)", "truncate(50, price)"],
    ["month(day)", "day(local)", "year(instant)", "truncate(7, big)", "truncate(1, bytes)", "truncate(3, wide)"],
    ["day(day)", "hour(local)", "day(instant)", "truncate(16, point.label)", "truncate(4, big)", "void(small)"],
    ["small", "big", "price", "wide", "text", "bytes", "day", "local", "instant", "clock", "key"].map(
      (column) => `bucket(5, ${column})`,
    ),
  ],
};

/** Batches of about `size` rows, with ids that count up. */
export function randomBatches(format, partitionBy, { seed, count, size, maxBytes = Infinity }) {
  const value = (name) => {
    // Delta refuses an empty partition value, which it would read as null.
    const usable = valuesOf(format)[name].filter(
      (item) => item.length !== 0 || format !== "delta" || !partitionBy.includes(name),
    );
    const short = usable.filter((item) => !item.length || Buffer.byteLength(item) <= maxBytes);
    return fc.option(fc.constantFrom(...short), { freq: 5 });
  };
  const row = fc.record({
    ...Object.fromEntries(Object.keys(columnsOf(format)).map((name) => [name, value(name)])),
    point: fc.option(fc.record({ x: value("point.x"), label: value("point.label") }, { noNullPrototype: true })),
  });
  const batches = fc.sample(fc.array(row, { minLength: Math.max(1, size - 3), maxLength: size }), {
    seed,
    numRuns: count,
    unbiased: true,
  });
  let id = 0;
  return batches.map((rows) => rows.map((values) => ({ id: id++, ...values })));
}

const raw = (...texts) => texts.map(sql.raw);
const NUMBERS = [
  ...raw("0", "-1", "5", "1.005", "0.1", "-0.0", "9.5", "1e0", "16777217", "9007199254740993", "'1'", "'1.005'"),
  ...raw("3000000000", "0.1::DOUBLE", "0.1::FLOAT", "1 + 4", "10::BIGINT"),
  ...[0.1, 1.005, -0, 5n, 2 ** 53],
];
const INSTANTS = [
  ...raw("DATE '1970-01-01'", "DATE '1969-12-31'", "TIMESTAMP '1969-12-31 23:59:59.999999'", "'2024-03-01'"),
  ...raw("TIMESTAMPTZ '1970-01-01 00:00:00+01'", "TIMESTAMP '2024-02-29 23:59:59.080758'", "'1969-12-31 23:00:00'"),
  ...[new Date(0), new Date(-1), new Date("2024-02-29T23:59:59.080Z")],
];
const NEIGHBOURS = [
  [["small", "big", "ratio", "score", "price", "wide", "point.x"], NUMBERS],
  [["day", "local", "instant"], INSTANTS],
];
const PATTERNS = [
  "a%",
  "a_c",
  "a\\%",
  "%a",
  "%",
  "",
  "🧊%",
  "\uffff%",
  "\u{10ffff}%",
  `${LONG}%`,
  `${LONG}\ud7ff%`,
  "ab",
];

/** Filters that mostly name the columns in `favoured`. */
export function randomFilter(format, favoured) {
  const values = valuesOf(format);
  const leafOn = (name) => {
    const column = sql.raw(name);
    const own = fc.constantFrom(...values[name]);
    const near = NEIGHBOURS.find(([names]) => names.includes(name))?.[1] ?? values[name];
    const value = fc.option(fc.oneof(own, own, fc.constantFrom(...near)), { freq: 25 });
    const operator = fc.constantFrom(...raw("=", "!=", "<", "<=", ">", ">="));
    const not = fc.constantFrom(...raw("", "NOT"));
    const like = fc.tuple(not, fc.constantFrom(...PATTERNS)).map(([no, text]) => sql`${column} ${no} LIKE ${text}`);
    return fc.oneof(
      fc.tuple(operator, value).map(([op, item]) => sql`${column} ${op} ${item}`),
      fc.tuple(operator, value).map(([op, item]) => sql`${item} ${op} ${column}`),
      fc.tuple(not, fc.array(value, { maxLength: 3 })).map(([no, items]) => sql`${column} ${no} IN (${items})`),
      fc.tuple(not, value, value).map(([no, low, high]) => sql`${column} ${no} BETWEEN ${low} AND ${high}`),
      not.map((no) => sql`${column} IS ${no} NULL`),
      ...(values[name] === COLUMNS.text[1] ? [like, like] : []),
    );
  };
  const leaf = fc.oneof(...[...Object.keys(values), ...favoured, ...favoured].map(leafOn));
  const negated = (inner) => inner.map((term) => sql`NOT (${term})`);
  const term = fc.oneof(leaf, leaf, negated(leaf));
  const pair = fc.tuple(term, fc.constantFrom(...raw("AND", "OR")), term).map(([a, op, b]) => sql`(${a}) ${op} (${b})`);
  return fc.oneof(term, term, pair, negated(pair));
}
