// Expressions to hold against Spark. `<i>` is a column of the values of that name in values.ts, and `<i|n|x>` is each of
// several in turn. Every case must give Spark's answer at least once, so none can pass by being refused.

const cases = (strings) => strings.raw[0].trim().split(/; |\n/);

const NUMBERS = "y|i|n|f|x|d|w";
const TARGETS = "boolean tinyint int bigint float double decimal(10,2) decimal(38,10) decimal(3,3) string".split(" ");

export const SCALAR_CASES = {
  casts: [
    ...TARGETS.flatMap((type) => [`CAST(<b|${NUMBERS}|e|z|u|num> AS ${type})`, `try_cast(<n|x|w|num> AS ${type})`]),
    ...cases`
CAST(<when|day|at|ntz> AS date); CAST(<when|day|ntz|i|n|x|d> AS timestamp); CAST(<when|day|at> AS timestamp_ntz)
try_cast(<when> AS date); try_cast(<when> AS timestamp); try_cast(<when> AS timestamp_ntz); CAST(<at> AS bigint); CAST(<at> AS int)
CAST(<at> AS double); CAST(<at> AS decimal(20,6)); CAST(<day|at|ntz|bin|ai|as|ax|aa|m|st> AS string); CAST(<s> AS binary)
CAST(<ai> AS array<string>); CAST(<ai> AS array<tinyint>); CAST(<m> AS map<string,double>); CAST(<st> AS struct<b:string,a:string>)
CAST(<s> AS varchar(2)); boolean(<i>); tinyint(<i>); smallint(<i>); int(<x>); bigint(<d>); float(<x>); double(<w>); decimal(<x>)
string(<i>); binary(<s>); date(<at>); timestamp(<day>); typeof(<y|d|at|ntz|m|st>)
10Y + 1S; 2147483648; -2147483648; 9223372036854775808; 0.05; 0.0; 1.50BD; 1e2; 1.5F; 2D; .5; X'0ff'; NULL; DATE '2024-1-5'
TIMESTAMP '2024-01-31 01:02:03+02:00'; TIMESTAMP '2024-01-31'; TIMESTAMP_NTZ '2024-01-31 01:02:03'`,
  ],
  arithmetic: [
    ...["+", "-", "*", "/", "%"].flatMap((sign) => [
      `<${NUMBERS}> ${sign} <i|f|d|w>`,
      `<e|v|z|u> ${sign} <n|e|v|u>`,
      `<d|w|i|f> ${sign} 100`,
      `<d|i|x> ${sign} 0.07`,
      `<num> ${sign} <i|d>`,
      `<i|d> ${sign} NULL`,
    ]),
    ...cases`
<y|i|n|d|w> div <i|n|d>; -<y|i|n|x|d|num>; +<i|num>; negative(<i>); positive(<d>); mod(<i>, <k>); pmod(<y|i|n|x>, <y|i>)
try_add(<i|n|w>, <i|w>); try_subtract(<i|n>, <i>); try_multiply(<i|n|w>, <i|w>); try_divide(<i|x|d|w>, <i|d>); try_mod(<i|d>, <i>)
try_add(<i> * 2, 1); <y|i> & <i|n>; <i> | <n>; <i> ^ <y>; ~<y|n>; <y|i|n> << <i>; <i|n> >> <i>; <i|n> >>> <i>
shiftleft(<i>, <k>); shiftright(<n>, <k>); shiftrightunsigned(<i>, <k>)`,
  ],
  comparisons: cases`
<i|n|f|x|d|w|z> = <n|f|x|d|u>; <i|n|x|d|z> < <f|x|v>; <s> < <s>; <s> >= <p>; <bin> <= <bin>; <b> > <b>; <x> <=> <x>; <i> <> <k>; <i> != <k>; <i> == <k>
<num> = <i|d|x|b>; <when> < <day|at|ntz>; <day> <= <at|ntz>; <at> = <ntz>; <day|at> > '2024-01-31'; <at> > DATE '2024-01-31'; <i|n|d|f> > 2.5; <d|u|z> = 1
<f> = 0.1; <i> = '1'; <ai> = <ai>; <ai> < <ai>; <aa> >= <aa>; <st> = <st>; <st> < <st>; <st> <=> <st>; <st> = (1, 'x'); equal_null(<i>, <k>)
<i> IN (1, NULL); <i> NOT IN (0, 1.5); <s> IN ('', 'héllo'); <x> IN (0, 1); <x> IN (<x>, 2); <day> IN ('2024-02-29', '1970-01-01'); <i> IN ('1', '2'); <ai> IN (array(1), <ai>)
<d> BETWEEN -2.5 AND 10; <i> + 1 NOT BETWEEN <k> AND <d>; <b> AND <b>; <b> OR <b>; NOT <b>; <b> IS NOT TRUE; <s|st> IS NULL; <ai> IS NOT NULL; isnull(<x>); isnotnull(<x>)
<b> AND <i> / <k> > 1 AND <b>; <b> OR 1 / <k> > 0 OR <b>; <i> IS DISTINCT FROM <k>
CASE WHEN <b> THEN <i|f|s|d> ELSE <k|w|x> END; CASE <k> WHEN 1 THEN 'a' WHEN 0 THEN 'b' END; if(<b>, <ai>, <ax>); if(<b>, 1, 1 / <k>)
coalesce(<i|d|z>, <n|u|num>); coalesce(<day>, <at|when>); coalesce(<k>, 1 / <k>); nvl(<s>, 'none'); ifnull(<i>, 0.5); nvl2(<s>, <i>, <d>); nullif(<i|x|d>, <k>); nullif(<s>, '')
nullifzero(<i|d>); zeroifnull(<y|d|x>); greatest(<i|d>, <n|x>, NULL); least(<s>, <p>); least(<x>, <k>); greatest(<day>, <at>)`,
  maths: [
    ...[0, 1, 2, 7, -1, -3].flatMap((scale) => [`round(<${NUMBERS}|u>, ${scale})`, `bround(<i|f|x|d>, ${scale})`]),
    ...words("sign signum sqrt exp expm1 ln log log10 log2 log1p degrees radians isnan").map(
      (name) => `${name}(<x|d>)`,
    ),
    ...cases`
abs(<y|i|n|f|x|d|num>); round(<x|d|num>); floor(<i|n|f|x|d|z|u|num>); ceil(<i|x|d|w>); ceiling(<x>); log(<x>, <x>); pow(<x|d>, <x|k>); power(<i>, 2)
isnan(<f|i>); nanvl(<x>, <x|i>); pi(); e(); rand() < 1; random() >= 0`,
  ],
  trigonometry: cases`sin(<x>); cos(<x>); tan(<x>); asin(<x>); acos(<x>); atan(<x>); atan2(<x>, <x>)`,
  text: cases`
length(<s|bin|i>); len(<s>); char_length(<s>); character_length(<s>); octet_length(<s|bin>); bit_length(<s>); upper(<s|r>); ucase(<s>); lower(<s|r>); lcase(<s>); initcap(<s|r>)
substring(<s>, <k|i>); substring(<s>, <k|i>, <k|i>); substr(<day|n>, 1, 4); substring(<s> FROM 2 FOR <k>); left(<s>, <k|i>); right(<s>, <k|i>)
trim(<s>); ltrim(<s>); rtrim(<s>); btrim(<s>); btrim(<s>, <p>); ltrim(<p>, <s>); rtrim(<p>, <s>); trim(BOTH <p> FROM <s>); trim(LEADING <p> FROM <s>)
lpad(<s|i>, <k>); lpad(<s>, <k>, <p>); rpad(<s>, <k>, <p>); concat(<s>, <i|x|d|at|b>); concat(<bin>, <bin|s>); concat(); <s> || <p>
concat_ws(<p>, <s>, <i|as|ai>); concat_ws('-', <as>); startswith(<s>, <p>); endswith(<s>, <p>); contains(<s>, <p>); instr(<s>, <p>); locate(<p>, <s>); locate(<p>, <s>, <k>); position(<p> IN <s>)
replace(<s>, <p>); replace(<s>, <p>, <p>); translate(<s>, <p>, <p>); translate(<s>, 'aal,', 'xyz'); levenshtein(<s>, <s|p>); reverse(<s|i>); repeat(<p>, <k>); space(<k>)
split_part(<s>, <p>, <k>); substring_index(<s>, <p>, <k>); ascii(<s>); chr(<i|n>); char(<k>); length(uuid())
format_number(<i|n|x|f|d|w>, <k>); format_string('%s|%5s|%-5s|%%', <s>, <p>, <b|x>); printf('%d %05d %3d', <n>, <i>, <y>); format_string('%.2f', <x>); format_string('%f|%08.1f', <x>, <x>)
hex(<s|bin|i|n|d>); unhex(<num|s>); bin(<n|i>); base64(<s|bin>); unbase64(base64(<s>)); unbase64(<s>); encode(<s>, 'utf-8'); decode(<bin>, 'UTF-8')
md5(<s|bin>); sha(<s>); sha1(<s>); sha2(<s>, 256); sha2(<bin>, 0); sha2(<s>, 224); sha2(<s>, 384); sha2(<s>, 512); crc32(<s|bin>)
hash(<b|y|i|n|f|x|d|w|z|s|bin|day|at|ntz|ai|as|aa|st>); hash(<s>, <i>, NULL); xxhash64(<b|y|i|n|f|x|d|w|s|day|at|as|st>); xxhash64(<i>, <s>)`,
  patterns: [
    ...String.raw`\\d+ [a-c]+? (?i)k|AB \\s \\W+ ^\\w+ . c$ \\bba. [^\\d\\s]{2,3} (\\w)@(?:\\w+)\\.com \\p{L}+ \\P{Alpha} [|.\\]-] \\\\\\{ (?s)x.y (?i)[^b-z] (a)|(b) \\u00e9😀 (a|ab)(c|bcd)? [\\W_]+`
      .split(" ")
      .flatMap((it) => [
        `<r> RLIKE '${it}'`,
        `regexp_replace(<r>, '${it}', '<$0>')`,
        `regexp_extract_all(<r>, '${it}', 0)`,
      ]),
    ...cases`
<s> LIKE <p>; <s> ILIKE <p>; <s> LIKE 'h_llo'; <s> LIKE '_a_'; <s> LIKE '%\\_b\\%%'; <s> LIKE '\\\\%'; <s> NOT LIKE '%!%%' ESCAPE '!'; <s> LIKE '%a%_%\\%%'; <s> ILIKE 'HÉ%'; <i> LIKE '2%'
regexp(<r>, ''); regexp_like(<r>, '^[a-z]*$'); regexp_extract(<r>, 'id=(\\d+)'); regexp_extract(<r>, '(x)?(b*)', 2); regexp_extract(<r>, '(?<g1>\\d)(x)?', 2); regexp_extract_all(<r>, '(a)|b')
regexp_substr(<r>, '\\d*'); regexp_count(<r>, '[a-c]'); regexp_replace(<r>, '^0*', '-'); regexp_replace(<r>, '(a)(x)?', '$2\\$\\\\$11'); regexp_replace(<r>, 'a', <p>)
split(<s>, ','); split(<s>, ''); split(<r>, '\\|'); split(<r|s>, '\\s+|,', 2); split(<s>, ',', 3); split(<s>, ',', 1); split(<s>, 'a', -1); split(<s>, '(,)', 0)`,
  ],
  dates: [
    ...words(
      "year quarter month weekofyear day dayofmonth dayofweek dayofyear weekday dayname monthname hour minute second last_day",
    ).map((name) => `${name}(<day|at|ntz|when>)`),
    ...words("YEAR YEAROFWEEK QUARTER MON WEEK D DOW DAYOFWEEK_ISO DOY HOUR MIN SECOND").map(
      (unit) => `extract(${unit} FROM <day|at>)`,
    ),
    ...words("YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND").flatMap((unit) => [
      `date_trunc('${unit}', <at|ntz|day>)`,
      `timestampadd(${unit}, <k>, <at|ntz|day>)`,
      `timestampdiff(${unit}, <at|day>, <at|ntz>)`,
    ]),
    ...words("UTC +05:30 -8 Asia/Tokyo America/New_York Europe/Berlin Asia/Kolkata Australia/Lord_Howe").flatMap(
      (zone) => [`from_utc_timestamp(<at>, '${zone}')`, `to_utc_timestamp(<at|ntz>, '${zone}')`],
    ),
    ...[
      "1 DAY",
      "'-2' HOUR",
      "1 MONTH",
      "'1-2' YEAR TO MONTH",
      "'1 day 2 hours'",
      "2 WEEKS",
      "'-1 02:03:04.5' DAY TO SECOND",
      "1 YEAR 1 MONTH",
      "24 HOURS",
      "5 MILLISECONDS",
    ].flatMap((it) => [`<day|at|ntz> + INTERVAL ${it}`, `<day> - INTERVAL ${it}`]),
    ...cases`
date_part('year', <at>); datepart('s', <ntz>); date_add(<day|at|when>, <k>); dateadd(<day>, <y>); date_sub(<day>, <k>); datediff(<day|at|when>, <day>); date_diff(<day>, <ntz>); dateadd(DAY, <k>, <at>); datediff(HOUR, <at>, <at>)
add_months(<day|at>, <k>); months_between(<day|at>, <day|at>); months_between(<at>, <at>, false); next_day(<day>, 'TU'); next_day(<at>, 'sunday')
trunc(<day|at|when>, 'MM'); trunc(<day>, 'year'); trunc(<day>, 'week'); trunc(<day>, 'quarter'); make_date(<k>, <k>, <k>); make_date(2023, <k>, 29); make_timestamp(2024, 2, <k>, <k>, <k>, <d>)
unix_date(<day>); date_from_unix_date(<k>); unix_seconds(<at>); unix_millis(<at>); unix_micros(<at>); timestamp_seconds(<i|n>); timestamp_millis(<i>); timestamp_micros(<i>)
now() > <at>; current_timestamp() > <at>; localtimestamp() > <ntz>; current_date() > <day>; curdate() > <day>; current_timezone()
<day> + <k>; <day> - <y>; <k> + <day>; CAST(<day> - <day> AS int); CAST(<at> - <at|day> AS bigint); <at> - <at> > INTERVAL 1 HOUR; <day> + INTERVAL 1 DAY * <k>; <day> + <k> * INTERVAL 1 MONTH
<when> + INTERVAL 1 HOUR; <at> + -INTERVAL 1 DAY; <day> + (INTERVAL 1 DAY - INTERVAL 1 HOUR); <day> + (<day> - <day>)`,
  ],
  "dates as text": [
    ...[
      "yyyy-MM-dd HH:mm:ss.SSS",
      "y yy M MMM MMMM d D DDD",
      "E EEEE a h hh H m s",
      "S SSSS SSSSSS SSSSSSSSS",
      "yyyyMMdd'T'% Q QQ QQQ",
      "X XXX Z xx xxx z VV",
      "",
    ].map((it) => `date_format(<at|day|ntz>, "${it}")`),
    ...[
      "dd/MM/yyyy",
      "d/M/yyyy",
      "dd/MM/yy",
      "yyyyMMdd",
      "yyyy-MM-dd",
      "yyyy-MM",
      "dd-MMM-yyyy",
      "MMMM d, yyyy",
      "yyyyMMddHHmmss",
      "yyyy-MM-dd HH:mm:ss.SSS",
      "M/d/yyyy h:mm a",
    ]
      .concat(["XXX", ".SSSXXX", "Z", "X"].map((it) => `yyyy-MM-dd'T'HH:mm:ss${it}`))
      .flatMap((it) =>
        words("to_date to_timestamp try_to_timestamp to_timestamp_ntz").map((name) => `${name}(<spelled>, "${it}")`),
      ),
    ...cases`
date_format(<when>, 'yyyy-MM-dd HH'); to_char(<at>, 'yyyy'); to_varchar(<day>, 'MM'); from_unixtime(<i|n|num>); from_unixtime(<i>, 'yyyy/MM'); to_date(<when|at|ntz|i>); try_to_date(<when>); try_to_date(<spelled>, 'yyyyMMdd')
to_date(<at|day|i>, 'yyyyMMdd'); to_timestamp(<when|day|at|i|x>); try_to_timestamp(<when>); to_timestamp_ltz(<when|ntz>); to_timestamp_ntz(<when|day|at>)
unix_timestamp(<at|day|ntz|spelled>); unix_timestamp(<spelled>, 'dd/MM/yyyy'); to_unix_timestamp(<at|spelled>); unix_timestamp() > 0`,
  ],
  collections: cases`
array(); array(<i>, <d|x|num>); array(<ai>, NULL); <ai|as|aa>[<k>]; <m>[<p>]; <st>.b; <st>['a']; array(<st>).a; <m>.a; get(<ai>, <k>); element_at(<ai|as>, <k>); try_element_at(<ai>, <k>); element_at(<m>, <p>); try_element_at(<m>, 'a')
size(<ai|m>); cardinality(<as>); array_size(<ai>); array_contains(<ai|ax>, <k|x>); array_contains(<as>, <p>); array_contains(<aa>, <ai>); array_position(<ai|ax>, <k>); array_remove(<ai|ax>, <k>)
array_append(<ai>, <k|n>); array_prepend(<as>, <p>); array_compact(<ai|aa>); array_distinct(<ai|as|aa>); array_union(<ai>, <ai>); array_intersect(<as>, <as>); array_except(<ai>, <ai>); arrays_overlap(<ai>, <ai>)
array_min(<ai|as|ax|aa>); array_max(<ai|ax|aa>); sort_array(<ai|as|ax|aa>); sort_array(<ai|aa>, false); sort_array(array(<st>, <st>)); array_sort(<ai|ax|aa>); reverse(<ai|as>); concat(<ai>, <ai|ax>)
array_join(<as|ai>, <p>); array_join(<as>, ',', <p>); slice(<ai>, <k>, <k>); flatten(<aa>); array_repeat(<s|ai>, <k>); sequence(<k>, <k>); sequence(<k>, <k|y>, <k>)
sequence(DATE '2024-02-27', DATE '2024-02-27' + <k>); sequence(DATE '2024-01-31', DATE '2024-01-31' + <k> * 29, INTERVAL 1 MONTH); sequence(DATE '2024-02-27', DATE '2024-02-27' + <k>, INTERVAL 2 DAY)
sequence(TIMESTAMP '2024-01-01', TIMESTAMP '2024-01-01' + <k> * INTERVAL 1 HOUR, INTERVAL 90 MINUTE)
map(); map(<p>, <i>, <p>, <d>); map(nvl(<k>, 1), <s>)[1]; named_struct('x', <i>, 'X y', <ai>); struct(<i> AS a, <s> AS b); map_from_arrays(<as>, <ai>); map_from_entries(array(<st>, <st>)); map_keys(<m>); map_values(<m>); map_entries(<m>)
map_contains_key(<m>, <p>); map_concat(<m>, <m>); str_to_map(<s>); str_to_map(<r>, ', ', '=')
transform(<ai>, x -> x + <k>); transform(<as>, (x, i) -> concat(upper(x), i)); transform(<aa>, x -> transform(x, y -> y + size(x))); filter(<ai>, x -> x > 1); filter(<as>, (x, i) -> i > 0)
exists(<ai>, x -> x > 1); forall(<ai>, x -> x > 0); aggregate(<ai>, 0, (a, x) -> a + x); reduce(<as>, <k>, (a, x) -> coalesce(a, 0) + length(x), a -> coalesce(a / 2, 7)); zip_with(<ai>, <as>, (x, y) -> concat_ws('-', x, y))
map_filter(<m>, (k, v) -> v > 1); transform_keys(<m>, (k, v) -> length(k)); transform_values(<m>, (k, v) -> concat(k, v))`,
  json: [
    ...["$", "$.a", "$.a.b", "$.a[1]", "$.a.b[2].c", "$['b c']", "$[0].a", "$.a[*]", "$.a[*].b", "$[*].a", "a"].map(
      (it) => `get_json_object(<json>, "${it}")`,
    ),
    ...[
      "a INT, b STRING",
      "a DOUBLE, b BOOLEAN",
      "a STRING",
      "a DECIMAL(10,2)",
      "a DATE, b TIMESTAMP",
      "a ARRAY<BIGINT>",
      "a ARRAY<STRING>",
      "a STRUCT<b:INT>, b STRING",
      "ARRAY<STRUCT<a:INT>>",
      "ARRAY<INT>",
      "MAP<STRING,STRING>",
      "MAP<STRING,INT>",
    ].map((it) => `from_json(<json>, '${it}')`),
    ...cases`json_array_length(<json>); json_object_keys(<json>); to_json(<ai|as|ax|aa|m|st>); to_json(named_struct('v"', <b|n|f|x|d|w|s|bin|day|at|ntz|st>)); to_json(map(1, <s>))`,
  ],
};

function words(text) {
  return text.split(" ");
}

/** Each is computed for every group of a few rows, with the groups' columns as in the cases above. */
export const AGGREGATE_CASES = cases`
count(*); count(<s|st>); count(<i>, <s>); count(DISTINCT <x|s>); count(DISTINCT <b>, <k>); count_if(<b>); count(*) FILTER (WHERE <b>); sum(<y|i|n|f|x|d|w>); sum(DISTINCT <k>); sum(<k>) FILTER (WHERE <b>)
avg(<i|f|x|d|e|v>); mean(<k>); avg(DISTINCT <k|d>); min(<i|x|s|day|b|ai|st>); max(<d|x|s|at|bin|ai|st>); min_by(<s>, id); max_by(<ai>, id); max_by(<i>, nullif(id % 5, 4))
first(<i>); first(<i>, true); first_value(<s>) IGNORE NULLS; last(<i>); last_value(<i>, true); any_value(<k>); collect_list(<i|st>); array_agg(<s>) FILTER (WHERE <b>); sort_array(collect_set(<k|s>)); sort_array(array_agg(DISTINCT <k>))
listagg(<s>); string_agg(<i>, ', '); bool_and(<b>); every(<b>); bool_or(<b>); any(<b>); some(<b>); bit_and(<i>); bit_or(<n>); bit_xor(<y>); median(<i|d|x>); percentile(<k|d>, 0.3)`;

export const STATISTIC_CASES = cases`
stddev(<k|d>); std(<k>); stddev_samp(<k>); stddev_pop(<k>); variance(<k>); var_samp(<d>); var_pop(<k>); corr(<k>, <i>); covar_pop(<k>, <d>); covar_samp(<k>, <d>)`;

/** `w` is the rows of a group in order. */
export const WINDOW_CASES = cases`
row_number() OVER w; rank() OVER (ORDER BY <k>); dense_rank() OVER (ORDER BY <x> DESC); percent_rank() OVER (ORDER BY <s>); cume_dist() OVER (ORDER BY <k>); ntile(3) OVER w
lag(<i|s>) OVER w; lead(<d>, 2, 0) OVER w; lag(<i>, -1, <k>) OVER w; lag(<b>) IGNORE NULLS OVER w; nth_value(<b>, 2) OVER w; nth_value(<b>, 2) IGNORE NULLS OVER w; first(<b>, true) OVER w; last(<b>, true) OVER w; last_value(<b>) OVER w
sum(<k|d>) OVER w; avg(<k|d|e>) OVER w; count(<b>) OVER w; max(<s|st>) OVER w; collect_list(<b>) OVER w; sum(<k>) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)`;
