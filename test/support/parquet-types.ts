// Every type, layout and writer's marker of Parquet, with what Varve must make of it. `parquet-reading.test.ts` holds
// Varve to this table, and the two files named `parquet-types.test.ts` hold the table to pyarrow and Spark.
import { toTwosComplement } from "../../src/util/bytes.js";
import {
  group,
  leaf,
  LIST,
  listOf,
  MAP,
  MAP_KEY_VALUE,
  mapOf,
  parquetFile,
  repeated,
  required,
  UTF8,
} from "./parquet-files.js";

const converted = (number) => ({ field_6: number });
const logical = (number, parameters = {}) => ({ field_10: { [`field_${number}`]: parameters } });
const UNITS = { ms: { field_1: {} }, us: { field_2: {} }, ns: { field_3: {} } };
const time = (unit, adjusted = false) => logical(7, { field_1: adjusted, field_2: UNITS[unit] });
export const timestamp = (unit, adjusted = false) => logical(8, { field_1: adjusted, field_2: UNITS[unit] });
const decimal = (precision, scale) => ({ field_6: 5, field_7: scale, field_8: precision });
export const DATE = converted(6);

const hex = (text) => Buffer.from(text, "hex");
const micros = (text) => BigInt(Date.parse(`${text}Z`)) * 1000n;
export const days = (text) => Date.parse(text) / 86_400_000;
const MAX = 2n ** 63n - 1n;

export function int96(day, nanos) {
  const bytes = Buffer.alloc(12);
  bytes.writeBigInt64LE(nanos);
  bytes.writeInt32LE(day + 2_440_588, 8);
  return bytes;
}

export const bySpark = (version, more = {}) =>
  Object.fromEntries(Object.entries({ version, ...more }).map(([key, value]) => [`org.apache.spark.${key}`, value]));
export const LEGACY = bySpark("3.5.1", { legacyDateTime: "", legacyINT96: "", timeZone: "UTC" });
const LEGACY_IN_LA = { ...LEGACY, "org.apache.spark.timeZone": "America/Los_Angeles" };

const v = (type, more = {}) => leaf("v", type, more);
const int = (name) => required(leaf(name, "int32"));
const POINT = "000000000140000000000000004010000000000000";
const wide = (unscaled) => toTwosComplement(unscaled, 32);
const UUID = "f24f9b64-81fa-49d1-b74e-8c09a6e31c56";

const [P, S] = ["pyarrow", "spark"];

/**
 * Name, column, stored values, the table type, the values as `canonical` spells them (or the words of the refusal), and
 * the judges that read them so. `inferred` is the type of a new table's column, where that is another.
 */
// prettier-ignore
const TABLE = [
  ["BOOLEAN", v("boolean"), [true, false], "boolean", [true, false], [P, S]],
  ["INT32", v("int32"), [-(2 ** 31), 2 ** 31 - 1], "int", [-(2 ** 31), 2 ** 31 - 1], [P, S]],
  ["INT64", v("int64"), [-MAX - 1n, MAX], "long", ["-9223372036854775808", "9223372036854775807"], [P, S]],
  ["FLOAT", v("float"), [1.5, NaN], "float", [1.5, "NaN"], [P, S]],
  ["DOUBLE", v("double"), [5e-324, -Infinity], "double", [5e-324, "-Infinity"], [P, S]],
  ["BYTE_ARRAY", v("bytes"), [hex("00ff")], "binary", ["0x00ff"], [P, S]],
  ["FIXED_LEN_BYTE_ARRAY", v("fixed(2)"), [hex("00ff")], "binary", ["0x00ff"], [P, S]],
  ["INT_8", v("int32", converted(15)), [-128, 127], "byte", [-128, 127], [P, S]],
  ["INT_16", v("int32", converted(16)), [-32768, 32767], "short", [-32768, 32767], [P, S]],
  ["UINT_8", v("int32", converted(11)), [255], "short", [255], [P, S]],
  ["UINT_16", v("int32", converted(12)), [65535], "int", [65535], [P, S]],
  ["UINT_32", v("int32", converted(13)), [-1], "long", [2 ** 32 - 1], [P, S]],
  ["UINT_64", v("int64", converted(14)), [-1n], "decimal(20,0)", ["18446744073709551615"], [P, S]],
  ["unsigned, with no converted type", v("int32", logical(10, { field_1: 32, field_2: false })), [-1], "long", [2 ** 32 - 1], [P, S], { statistics: false }],
  ["FLOAT16", v("fixed(2)", logical(15)), [hex("ff7b"), hex("0100"), hex("00fc")], "float", [65504, 2 ** -24, "-Infinity"], [P]],
  ["STRING", v("bytes", UTF8), ["\ufeffé\0"], "string", ["\ufeffé\0"], [P, S]],
  ["STRING, with no converted type", v("bytes", logical(1)), ["é"], "string", ["é"], [P, S]],
  ["STRING that is not UTF-8", v("bytes", UTF8), [hex("e9")], "string", /UTF-8/, []],
  ["ENUM", v("bytes", converted(4)), ["RED"], "string", ["RED"], [S]],
  ["JSON", v("bytes", converted(19)), ['{"a":  1.10}'], "string", ['{"a":  1.10}'], [P, S]],
  ["BSON", v("bytes", converted(20)), [hex("0500000000")], "binary", ["0x0500000000"], [P, S]],
  ["UUID", v("fixed(16)", logical(14)), [hex(UUID.replaceAll("-", ""))], "uuid", [UUID], [P]],
  ["GEOMETRY, big-endian", v("bytes", logical(17)), [hex(POINT)], "binary", [`0x${POINT}`], [P]],
  ["GEOGRAPHY", v("bytes", logical(18)), [hex(POINT)], "binary", [`0x${POINT}`], [P]],
  ["UNKNOWN", v("int32", logical(11)), [null], "string", [null], [P], { inferred: "void" }],
  ["a logical type of the future", v("bytes", logical(99)), [hex("01")], "binary", ["0x01"], [P]],
  ["an annotation on the wrong physical type", v("double", DATE), [1], "date", /annotation does not suit/, []],
  ["INTERVAL", v("fixed(12)", converted(21)), [hex("010000000200000003000000")], "string", ["1 month 2 days 00:00:00.003"], [], { loadOnly: true }],
  ["INTERVAL of 2^32 - 1 days", v("fixed(12)", converted(21)), [hex("00000000ffffffff00000000")], "string", /months or days/, [], { loadOnly: true }],

  ["DECIMAL in INT32", v("int32", decimal(9, 2)), [-999999999], "decimal(9,2)", ["-9999999.99"], [P, S]],
  ["DECIMAL in INT64", v("int64", decimal(18, 0)), [10n ** 18n - 1n], "decimal(18,0)", ["9".repeat(18)], [P, S]],
  ["DECIMAL in bytes", v("bytes", decimal(38, 1)), [hex("ff")], "decimal(38,1)", ["-0.1"], [P, S]],
  ["DECIMAL in 32 bytes", v("fixed(32)", decimal(38, 0)), [wide(1n - 10n ** 38n)], "decimal(38,0)", [`-${"9".repeat(38)}`], [S]],
  ["DECIMAL, with no converted type", v("int32", logical(5, { field_1: 2, field_2: 4 })), [1234], "decimal(4,2)", ["12.34"], [P, S]],
  ["DECIMAL of 40 digits", v("fixed(32)", decimal(40, 2)), [wide(1n - 10n ** 38n)], "decimal(38,2)", [`-${"9".repeat(36)}.99`], [P]],
  ["DECIMAL of 76 digits", v("fixed(32)", decimal(76, 38)), [wide(12345678901234567890123456789n * 10n ** 29n)], "decimal(38,9)", ["12345678901234567890.123456789"], [], { inferred: "decimal(38,18)" }],
  ["DECIMAL with a digit too many after the point", v("fixed(32)", decimal(76, 38)), [wide(1n)], "decimal(38,9)", /decimal\(38,9\)/, []],
  ["DECIMAL with a digit too many before the point", v("fixed(32)", decimal(40, 0)), [wide(10n ** 38n)], "decimal(38,0)", /decimal\(38,0\)/, []],

  ["DATE", v("int32", DATE), [days("0001-01-01"), days("9999-12-31")], "date", ["0001-01-01", "9999-12-31"], [P, S]],
  ["DATE, with no converted type", v("int32", logical(6)), [1], "date", ["1970-01-02"], [P, S]],
  ["DATE at its ends", v("int32", DATE), [-(2 ** 31), 2 ** 31 - 1], "date", ["-5877641-06-23", "+5881580-07-11"], []],
  ["DATE at its end, as a timestamp", v("int32", DATE), [2 ** 31 - 1], "timestamp", /timestamp/, []],
  ["TIME_MILLIS", v("int32", converted(7)), [86_399_999], "time", ["23:59:59.999"], [P]],
  ["TIME in micros", v("int64", time("us")), [86_399_999_999n], "time", ["23:59:59.999999"], [P]],
  ["TIME adjusted to UTC", v("int64", time("us", true)), [1n], "time", ["00:00:00.000001"], [P]],
  ["TIME in nanos", v("int64", time("ns", true)), [1000n, 0n], "time", ["00:00:00.000001", "00:00:00"], [P]],
  ["TIME with a nanosecond", v("int64", time("ns", true)), [1n], "time", /time/, []],
  ["TIME after the day", v("int64", time("us", true)), [86_400_000_001n], "time", /time/, []],
  ["TIME before the day", v("int32", time("ms")), [-1], "time", /time/, []],
  ["TIMESTAMP in millis", v("int64", timestamp("ms")), [-1n], "timestamp", ["1969-12-31T23:59:59.999"], [P, S]],
  ["TIMESTAMP in millis, with no statistics", v("int64", timestamp("ms", true)), [-1n], "timestamptz", ["1969-12-31T23:59:59.999Z"], [P, S], { statistics: false }],
  ["TIMESTAMP in millis, past 64 bits of micros", v("int64", timestamp("ms")), [MAX / 1000n + 1n], "timestamp", /range/, []],
  ["TIMESTAMP at the last milli", v("int64", timestamp("ms")), [MAX], "timestamp", /range/, []],
  ["TIMESTAMP_MICROS, with no logical type", v("int64", converted(10)), [1n], "timestamptz", ["1970-01-01T00:00:00.000001Z"], [P, S]],
  ["TIMESTAMP at the last micros", v("int64", timestamp("us", true)), [MAX - 1n, MAX], "timestamptz", ["+294247-01-10T04:00:54.775806Z", "+294247-01-10T04:00:54.775807Z"], []],
  ["TIMESTAMP at the first micro", v("int64", timestamp("us")), [-MAX - 1n], "timestamp", /range/, [], { loadOnly: true }],
  ["TIMESTAMP far off, as an instant", v("int64", timestamp("us")), [MAX - 1001n, -9_223_372_022_399_999_999n], "timestamptz", ["+294247-01-10T04:00:54.774806Z", "-290308-12-22T00:00:00.000001Z"], [], { inferred: "timestamp" }],
  ["TIMESTAMP at the last micro, as nanos", v("int64", timestamp("us")), [MAX], "timestamp_ns", /timestamp_ns/, []],
  ["TIMESTAMP in nanos", v("int64", timestamp("ns", true)), [-1n], "timestamptz_ns", ["1969-12-31T23:59:59.999999999Z"], [P]],
  ["TIMESTAMP at the first and last nano", v("int64", timestamp("ns")), [-MAX - 1n, MAX], "timestamp_ns", ["1677-09-21T00:12:43.145224192", "2262-04-11T23:47:16.854775807"], [P]],
  ["TIMESTAMP in nanos, as micros", v("int64", timestamp("ns", true)), [-1000n], "timestamptz", ["1969-12-31T23:59:59.999999Z"], [P], { inferred: "timestamptz_ns" }],
  ["TIMESTAMP with a nanosecond, as micros", v("int64", timestamp("ns")), [1n], "timestamp", /timestamp/, []],
  ["TIMESTAMP at the last nano, as micros", v("int64", timestamp("ns")), [MAX], "timestamp", /timestamp/, []],
  ["INT96", v("int96"), [int96(-1, 1000n)], "timestamp", ["1969-12-31T00:00:00.000001"], [P]],
  ["INT96 with nanoseconds", v("int96"), [int96(days("2024-01-01"), 123456700n)], "timestamp_ns", ["2024-01-01T00:00:00.123456700"], [P]],
  ["INT96 with nanoseconds, as micros", v("int96"), [int96(0, 123456700n)], "timestamptz", /timestamptz/, []],
  ["INT96 past 64 bits of nanos", v("int96"), [int96(days("0001-01-01"), 0n), int96(days("9999-12-31"), 1000n)], "timestamptz", ["0001-01-01T00:00:00Z", "9999-12-31T00:00:00.000001Z"], [S], { inferred: "timestamp" }],
  ["INT96 before 4713 BC", v("int96"), [int96(days("-066000-01-01"), 0n)], "timestamp", ["-066000-01-01T00:00:00"], [], { keys: bySpark("3.5.1") }],
  ["INT96 with nanoseconds in 9999", v("int96"), [int96(days("9999-12-31"), 1n)], "timestamp", /range and its precision/, []],
  ["INT96 past 64 bits of micros", v("int96"), [int96(2 ** 30, 0n)], "timestamp", /range and its precision/, []],

  ["legacy DATE", v("int32", DATE), [-719164, days("1500-06-25"), days("1500-03-10"), -141428, -141427], "date", ["0001-01-01", "1500-06-15", "1500-03-01", "1582-10-04", "1582-10-15"], [S], { keys: LEGACY }],
  ["legacy DATE, as a timestamp", v("int32", DATE), [days("1500-06-25")], "timestamp", ["1500-06-15T00:00:00"], [], { keys: LEGACY, inferred: "date" }],
  ["DATE of Spark 2.4", v("int32", DATE), [days("1500-06-25")], "date", ["1500-06-15"], [S], { keys: bySpark("2.4.8") }],
  ["DATE of Spark 3.0", v("int32", DATE), [days("1500-06-25")], "date", ["1500-06-25"], [P, S], { keys: bySpark("3.0.0") }],
  ["legacy TIMESTAMP", v("int64", timestamp("us", true)), [micros("1500-06-25T12:00:00") + 1n, 0n], "timestamptz", ["1500-06-15T12:00:00.000001Z", "1970-01-01T00:00:00Z"], [S], { keys: LEGACY }],
  ["legacy TIMESTAMP in Los Angeles", v("int64", timestamp("ms", true)), ["1500-06-25T08:00:00", "1850-01-01T08:00:00", "1890-01-01T08:00:00"].map((text) => micros(text) / 1000n), "timestamptz", ["1500-06-15T07:52:58Z", "1850-01-01T07:52:58Z", "1890-01-01T08:00:00Z"], [S], { keys: LEGACY_IN_LA }],
  ["legacy TIMESTAMP in an unknown zone", v("int64", timestamp("us", true)), [micros("1850-01-01T00:00:00")], "timestamptz", /time zone "Mars\/Olympus"/, [], { keys: { ...LEGACY, "org.apache.spark.timeZone": "Mars/Olympus" } }],
  ["TIMESTAMP without a zone, in a legacy file", v("int64", timestamp("us")), [micros("1500-06-25T12:00:00")], "timestamp", ["1500-06-25T12:00:00"], [P, S], { keys: LEGACY }],
  ["legacy INT96 in Los Angeles", v("int96"), [int96(days("1500-06-25"), 28_800n * 10n ** 9n), int96(days("1850-01-01"), 0n)], "timestamptz", ["1500-06-15T07:52:58Z", "1849-12-31T23:52:58Z"], [S], { keys: LEGACY_IN_LA, inferred: "timestamp" }],
  ["INT96 of Spark 3.0", v("int96"), [int96(days("1500-06-25"), 0n)], "timestamptz", ["1500-06-15T00:00:00Z"], [S], { keys: bySpark("3.0.3"), inferred: "timestamp" }],
  ["INT96 where only other types are legacy", v("int96"), [int96(days("1500-06-25"), 0n)], "timestamptz", ["1500-06-25T00:00:00Z"], [S], { keys: bySpark("3.1.0", { legacyDateTime: "" }), inferred: "timestamp" }],

  ["LIST of two levels", group("v", [repeated(leaf("array", "bytes", UTF8))], LIST), [[["a", "b"]], [[]]], "list<string>", [["a", "b"], []], [P, S]],
  ["LIST of two levels, of pairs", group("v", [repeated(group("element", [int("a"), int("b")]))], LIST), [[[[1, 2]]]], "list<struct<a: int, b: int>>", [[{ a: 1, b: 2 }]], [P, S]],
  ["LIST of two levels, of lists", group("v", [repeated(group("array", [repeated(int("array"))], LIST))], LIST), [[[[[1, 2]], [[]]]]], "list<list<int>>", [[[1, 2], []]], [P, S]],
  ["LIST whose element is named array", group("v", [repeated(group("array", [int("a")]))], LIST), [[[[1], [2]]]], "list<struct<a: int>>", [[{ a: 1 }, { a: 2 }]], [P, S]],
  ["LIST whose element is named as a tuple", group("v", [repeated(group("v_tuple", [int("a")]))], LIST), [[[[1]]]], "list<struct<a: int>>", [[{ a: 1 }]], [P, S], { flat: true }],
  ["LIST with Hive's names", group("v", [repeated(group("bag", [leaf("array_element", "int32")]))], LIST), [[[[1], [null]]]], "list<int>", [[1, null]], [P, S]],
  ["LIST, with no converted type", group("v", [repeated(group("list", [int("element")]))], logical(3)), [[[[1]]]], "list<int>", [[1]], [P, S]],
  ["LIST that repeats nothing", group("v", [int("a")], LIST), [[1]], "list<int>", /not laid out as a list/, []],
  ["a repeated value", repeated(v("int32")), [[1, 2], []], "list<int>", [[1, 2], []], [P, S], { flat: true }],
  ["a repeated group of one member", repeated(group("v", [int("a")])), [[[1], [2]]], "list<struct<a: int>>", [[{ a: 1 }, { a: 2 }]], [P, S], { flat: true }],
  ["MAP with old names", group("v", [repeated(group("map", [int("k"), int("n")], MAP_KEY_VALUE))], MAP), [[[[1, 2]]]], "map<int, int>", [[[1, 2]]], [P, S]],
  ["MAP_KEY_VALUE in place of MAP", group("v", [repeated(group("map", [int("key"), int("value")]))], MAP_KEY_VALUE), [[[[1, 2]]]], "map<int, int>", [[[1, 2]]], [P, S]],
  ["MAP without values", group("v", [repeated(group("key_value", [int("key")]))], MAP), [[[[1], [2]]]], "list<int>", [[1, 2]], [P]],
  ["MAP whose keys may be null", mapOf("v", v("int32"), v("int32")), [[[[1, null]]]], "map<int, int>", [[[1, null]]], []],
  ["MAP with a null key", mapOf("v", v("int32"), v("int32")), [[[[null, 1]]]], "map<int, int>", /null key/, []],
  ["MAP with a key twice", mapOf("v", int(""), int("")), [[[[1, 2], [1, 3]]]], "map<int, long>", /one key twice/, []],
];

export const PARQUET_TYPES = TABLE.map(([name, column, stored, type, outcome, judges, options = {}]: never[]) => {
  const { flat, loadOnly, inferred = type, ...fileOptions } = options as Record<string, unknown>;
  const refusal = (outcome as unknown) instanceof RegExp ? outcome : undefined;
  // Each value is also held in a map in a list in a struct.
  const nested = group("nested", [listOf("items", mapOf("", int(""), column))]);
  const columns = [required(leaf("id", "int32")), column, ...(flat ? [] : [nested])];
  const rows = (stored as unknown[]).map((value, id) => [id, value, [[[[[[[7, value]]]]]]]]);
  const schemaOf = (it) => ({ id: "int", v: it, ...(!flat && { nested: `struct<items: list<map<int, ${it}>>>` }) });
  const toRow = (value, id) => ({ id, v: value, ...(!flat && { nested: { items: [[[7, value]]] } }) });
  return {
    ...{ name, type, judges, refusal, loadOnly, count: rows.length },
    schema: schemaOf(type),
    inferred: schemaOf(inferred),
    rows: refusal ? undefined : (outcome as unknown[]).map(toRow),
    write: () => parquetFile(columns, rows, fileOptions),
  } as Record<string, never>;
});

/** The formats that have a type. */
export function formatsWith(type) {
  if (type === "byte" || type === "short") return ["delta"];
  return /^(time|uuid)$|_ns$/.test(type) ? ["iceberg"] : ["delta", "iceberg"];
}
