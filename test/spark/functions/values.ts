// Edge values for each kind of argument, as Spark's SQL. A case names them in angle brackets: `substring(<s>, <k>)`.

const quoteText = (text) => `'${String(text).replace(/['\\]/g, "\\$&")}'`;

let state = 20_240_131;
/** The same numbers in every run. */
export function random(below) {
  state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
  return Math.floor((state / 2 ** 32) * below);
}

const some = (count, make) => Array.from({ length: count }, make);
const digits = (count) => some(count, () => random(10)).join("");
const sign = () => (random(2) ? "-" : "");
const words = (text) => text.split(" ");
const typed = (type, texts) => ({ type, values: texts.map((text) => `CAST(${quoteText(text)} AS ${type})`) });
const texts = (...values) => ({ type: "string", values: values.map(quoteText) });
const built = (type, ...values) => ({ type, values: values.map((value) => `CAST(${value} AS ${type})`) });

function decimals(precision, scale, ...more) {
  const spelled = (whole, fraction) => `${whole || "0"}${scale ? "." : ""}${fraction}`;
  const greatest = spelled("9".repeat(precision - scale), "9".repeat(scale));
  const others = some(8, () => sign() + spelled(digits(random(precision - scale + 1)), digits(scale)));
  return typed(`decimal(${precision},${scale})`, ["0", greatest, `-${greatest}`, ...more, ...others]);
}

const DAYS = [
  ...words("2024-02-29 2024-01-31 2023-02-28 2024-03-31 2024-12-30 2021-01-03 1970-01-01 1969-12-31 1900-03-01"),
  ...words("1582-10-10 0001-01-01 9999-12-31 2000-04-30"),
  ...some(5, () => `${1950 + random(100)}-${1 + random(12)}-${1 + random(28)}`),
];
const TIMES = [
  ...words("2024-12-31T23:59:59.999999 1969-12-31T23:59:59.5 2024-02-29T12:00:00.12 2024-01-31T00:00:00"),
  ...words(
    "2024-11-03T01:30:00 2024-03-10T02:30:00 2024-10-27T02:30:00 2024-03-31T02:30:00 2050-07-01T00:00:00.000001",
  ),
  ...DAYS.map((day) => `${day} ${random(24)}:${random(60)}:${random(60)}.${digits(random(7))}`),
];

export const VALUES = {
  b: typed("boolean", ["true", "false"]),
  y: typed("tinyint", [0, 1, -1, 7, 127, -128]),
  h: typed("smallint", [0, -1, 300, 32767, -32768]),
  i: {
    type: "int",
    values: [0, 1, -1, 2, -7, 15, 25, 255, 46341, 2147483647, -2147483648, ...some(3, () => sign() + digits(8))].map(
      String,
    ),
  },
  n: {
    type: "bigint",
    values: words("0 1 -1 3 -250 1706743800 4294967296 9007199254740993 9223372036854775807 -9223372036854775808").map(
      (it) => `${it}L`,
    ),
  },
  k: { type: "int", values: words("0 1 2 3 5 13 -1 -2 -3 -20") },
  f: typed(
    "float",
    words("0 -0.0 0.1 -1.5 2.5 0.001 1e-4 16777216 1e10 123456.79 1.2345679e9 3.4028235e38 NaN Infinity -Infinity"),
  ),
  x: typed("double", [
    ...words(
      "0 -0.0 1 -1 0.5 -0.5 2.5 -3.5 2.675 1.005 0.1 0.001 9.99e-4 1e7 9999999.5 1e-7 1e15 1e22 2e23 2147483647.9 -2147483648.9",
    ),
    ...words("9223372036854775807 1.7976931348623157e308 4.9e-324 NaN Infinity -Infinity"),
    ...some(12, () => `${sign()}${digits(1)}.${digits(random(17))}e${random(24) - 10}`),
  ]),
  d: decimals(10, 2, "1", "-2.50", "10.05", "0.05", "-0.5", "3"),
  e: decimals(18, 6, "0.0000005", "1.5"),
  w: decimals(38, 10, "0.0000005", "-1.9999999999", "3"),
  v: decimals(38, 18, "1", "0.5"),
  z: decimals(38, 0, "1", "-7"),
  u: decimals(38, 38, "0.5"),
  s: texts(
    "",
    " ",
    "a",
    "abc",
    "Hello wORLD",
    "héllo",
    " a_b%\n",
    "😀a😀",
    "e\u0301x",
    "a,b,,c,",
    "\\'\"Я",
    "aaa",
    "ß İ ΑΣ ǆ ﬁ",
    "x\ty\r\n\u001f",
    "\u00a0 12 ",
    "k1:v1,k2",
    "a\u0000b",
    "long text ".repeat(9),
  ),
  p: texts("", "a", "aa", ",", " ", "l", "😀", "é", "ab", "%", "a%", "_b_", "%\\_%", "\\a"),
  r: texts(
    "",
    "abc",
    "id=42, id=7",
    "AB12cd",
    "a.b|c",
    "x\ny",
    "abc\n",
    "é😀 K\u212a",
    "007",
    "a\u000bb\rc",
    "foo bar_baz-1",
    "a@b.com",
    "[a]\\{1}",
    "baac",
  ),
  num: texts(
    ...words(
      "0 -0 +5 -12 007 1.5 1. .5 . - 1e3 1E-2 1.5e 1d 1f 127 128 2147483648 9223372036854775808 1.005 -0.005 99999999.995 1e400 1,000 1_0 0x1F 0x1p3",
    ),
    ...words("NaN nan +NaN -nan inf -Infinity +inf t TRUE yes N no on abc ١٢ 0.004999999999999999999999 0e50"),
    ...["", " 12 ", "\t1\n", "1 2", "\u007f1", "1\u00a0", " true "],
  ),
  when: texts(
    ...words(
      "2024 2024-2 2024-2-9 2024-02-29 2023-02-29 2024-13-01 24-01-01 20240131 2024-01-31T 2024-01-31x +12024-01-31 -0044-03-15 0000-01-01 2024- 31/01/2024 abc",
    ),
    ...[
      "",
      " 2024-01-31 ",
      "2024-01-31 junk",
      "2024-01-31 1",
      "2024-01-31 1:2",
      "2024-01-31T23:59:59.1234567",
      "2024-01-31 24:00:00",
      "2024-01-31 10:00:60",
    ],
    ...[
      "2024-01-31T23:30:00Z",
      "2024-01-31 23:30:00-02:00",
      "2024-01-31 00:30:00.5 +0530",
      "2024-01-31 10:00:00 UTC",
      "2024-01-31 10:00Z",
      "2024-01-31 10:00:00 Asia/Tokyo",
    ],
    ...[
      "2024-01-31 10:00:00",
      "2024-02-30 10:00:00",
      "1500-03-01 10:00:00.",
      "10:00:00",
      "2024-01-31  10:00:00",
      "2024-01-31 10:00:00+1",
      "2024-01-31 10:00:00+19:00",
    ],
  ),
  spelled: texts(
    ...words(
      "31/01/2024 1/2/2024 30/02/2024 31/01/24 20240131 202401311 2024-01-31 2024-1-31 0000-01-01 1582-10-10 31-Jan-2024 31-JAN-2024 +12024-01-31 2024-01 abc",
    ),
    ...words(
      "2024-01-31T10:20:30Z 2024-01-31t10:20:30.5-05:30 2024-01-31T10:20:30.123+01:00 2024-01-31T10:20:30+0100 2024-01-31T10:20:30+19:00 20240131102030",
    ),
    ...[
      "",
      "2024-01-31 10:20:30",
      "2024-01-31 24:00:00",
      "2024-01-31 10:20:30.12",
      "2024-01-31 10:20:30.1234",
      "2024-01-31 ",
      "May 5, 2024",
      "1/2/2024 12:05 AM",
      "1/2/2024 1:05 pm",
      "1/2/2024 13:05 PM",
    ],
  ),
  bin: { type: "binary", values: words("X'' X'00' X'616263' X'ff80' X'f09f9880'") },
  day: typed("date", DAYS),
  at: typed("timestamp", TIMES),
  ntz: typed("timestamp_ntz", TIMES.slice(0, 12)),
  ai: built(
    "array<int>",
    "array()",
    "array(1)",
    "array(3, 1, 2)",
    "array(2, NULL, 2, 1)",
    "array(NULL)",
    "array(0, -1, 2147483647, 5, 5)",
  ),
  as: built(
    "array<string>",
    "array()",
    "array('')",
    "array('b', 'a', 'b')",
    "array('a', NULL, '😀', 'é')",
    "array(NULL)",
  ),
  ax: built("array<double>", "array()", "array(double('NaN'), 1e0, NULL, -1e0)", "array(double('-0.0'), 2.5e0)"),
  aa: built("array<array<int>>", "array()", "array(array(1, 2), array(), array(1, NULL))", "array(array(1), NULL)"),
  m: built("map<string,int>", "map()", "map('a', 1)", "map('b', NULL, 'a', 2, '', 3)", "map('😀', -1)"),
  st: built(
    "struct<a:int,b:string>",
    ...["1, 'b', 'x'", "NULL, 'b', 'y'", "1, 'b', NULL", "NULL, 'b', NULL"].map((it) => `named_struct('a', ${it})`),
  ),
  json: texts(
    ...words(
      String.raw`{"a":1,"b":"x"} {"a":{"b":[1,2.50,{"c":null}]}} {"a":null,"a":2} {'a':'q"'} {"a":"é\u00e9\n\u001f/"} {"a":1.0e2,"b":true} {"a":-0}`,
    ),
    ...words(
      String.raw`{"a":[{"b":1},{"b":"x"},{}]} {"a":[{"b":"x"}]} {"a":[1,null,3]} {"a":[]} {"a":"1","b":2} {"a":12345678901234567890123} {"A":1} {} [] [1,2] [{"a":1},{"a":2}]`,
    ),
    ...words(
      String.raw`{"a":1 {"a":1}x {"a":1,} {a:1} {bad null 12 "s" {"a":01} {"a":NaN} {"a":"2024-01-31","b":"2024-01-31T10:00:00+01:00"} {"a":{"b":1},"b":"y"} {"a":["x",null]}`,
    ),
    ...["", "not json", ' { "a" : [ 1 , 2 ] , "b c" : 1.005 } ', '{"a":"x\ny"}'],
  ),
};
