import { isFloating, isInteger, isNumeric, type Type } from "../../model/types/types.js";
import { raise, refuse, sparkCast, sparkText } from "./text.js";
import { convert, isTemporal, shown } from "./casts.js";
import { isConstant, type Term, type Terms } from "./terms.js";
import { mapInSeries } from "./tree.js";
import type { Typed } from "./typed.js";

/** A use of a function or an operator. */
export interface FunctionCall {
  readonly args: readonly Term[];
  /** What DuckDB would give. */
  readonly type: Type;
  readonly terms: Terms;
}

/** Gives Spark's SQL for a call, which is then cast to its type, or undefined if Spark would differ for such arguments. */
export type FunctionRule = (call: FunctionCall) => Promise<string | undefined>;

const [TEXT, INT, DOUBLE] = [{ kind: "string" }, { kind: "int" }, { kind: "double" }] as const;

type Writer = (...args: string[]) => string | undefined;

/**
 * A rule for a function with arguments of these types. A text argument must be text already, since DuckDB gives these
 * functions other meanings for a list.
 */
function taking(types: readonly Type[], write: Writer): FunctionRule {
  return async ({ args, terms }) => {
    const fits = (term: Term, type: Type | undefined): boolean =>
      type !== undefined && (isConstant(term) || (type === TEXT ? term.type.kind === "string" : isNumeric(term.type)));
    if (args.length !== types.length || !args.every((term, index) => fits(term, types[index]))) return undefined;
    return write(...(await mapInSeries(args, async (term, index) => (await terms.as([term], types[index]!))[0]!.sql)));
  };
}

/** A rule for a function whose arguments are all cast to the type of its result. */
function inResultType(allows: (type: Type) => boolean, write: Writer): FunctionRule {
  return async ({ args, type, terms }) =>
    allows(type) ? write(...(await terms.as(args, type)).map(({ sql }) => sql)) : undefined;
}

/** The first of these rules that applies. */
function either(...rules: FunctionRule[]): FunctionRule {
  return async (call) => {
    let sql: string | undefined;
    for (const rule of rules) sql ??= await rule(call);
    return sql;
  };
}

/** A rule for a function whose argument at `index` is a constant that decides its translation. */
function given<T>(index: number, type: Type, rule: (value: T) => FunctionRule | undefined): FunctionRule {
  return async (call) => {
    const term = call.args[index];
    const value = term && isConstant(term) ? await call.terms.valueOf(term, type) : null;
    return value === null ? undefined : rule(value as T)?.({ ...call, args: call.args.toSpliced(index, 1) });
  };
}

/** A rule for a function of one argument, which keeps its own type. */
function own(write: (value: Typed) => string | undefined): FunctionRule {
  return async ({ args, terms }) => (args.length === 1 ? write(await terms.typed(args[0]!)) : undefined);
}

const named =
  (name: string): Writer =>
  (...args) =>
    `${name}(${args.join(", ")})`;
const isBinaryNumber = (type: Type): boolean => isInteger(type) || isFloating(type);
const isScalar = (type: Type): boolean => isNumeric(type) || isTemporal(type) || type.kind === "string";

function arithmetic(operator: string): FunctionRule {
  const write: Writer = (a, b) => (b === undefined ? `${operator} ${a}` : `${a} ${operator} ${b}`);
  // The operands of a decimal keep their own scales, so that neither engine rounds.
  const decimal: FunctionRule = async ({ args, type, terms }) => {
    if (type.kind !== "decimal") return undefined;
    const operands = await mapInSeries(args, (term) => terms.typed(term));
    return operands.every((operand) => isNumeric(operand.type)) ? write(...operands.map(({ sql }) => sql)) : undefined;
  };
  const numbers = either(decimal, inResultType(isBinaryNumber, write));
  return async (call) => {
    const types = await mapInSeries(call.args, async (term) =>
      isConstant(term) ? call.terms.typeOf(term.local) : term.type,
    );
    return (types.some(isTemporal) ? calendar(operator) : numbers)(call);
  };
}

/** A date plus days, a date less a date, or a time plus a constant interval. */
function calendar(operator: string): FunctionRule {
  return async ({ args: [left, right], type, terms }) => {
    if (!left || !right || (operator !== "+" && operator !== "-")) return undefined;
    if (isConstant(right) && (await terms.isInterval(right))) {
      const part = (name: string): string => `date_part('${name}', ${right.local})`;
      const micros = `(${part("hour")} * 60 + ${part("minute")}) * 60000000 + ${part("microsecond")}`;
      const [months, days, ticks] = await terms.as(
        [`${part("year")} * 12 + ${part("month")}`, part("day"), micros].map((local) => ({ local })),
        { kind: "long" },
      );
      const steps = [
        `make_ym_interval(0, ${months!.sql})`,
        `make_dt_interval(${days!.sql}, 0, 0, ${ticks!.sql} * 1e-6BD)`,
      ];
      return [(await terms.as([left], type))[0]!.sql, ...steps].join(` ${operator} `);
    }
    const [a, b] = await mapInSeries([left, right], (term) => terms.typed(term));
    if (a!.type.kind !== "date") return undefined;
    if (b!.type.kind === "date") return `datediff(${a!.sql}, ${b!.sql})`;
    return isInteger(b!.type) ? `date_add(${a!.sql}, ${operator} ${convert(b!, INT)})` : undefined;
  };
}

/** Spark fails on a zero divisor. DuckDB gives an infinity, or NaN for 0 / 0, as multiplying by 1 / ±0 does. */
const divide = inResultType(
  isFloating,
  (a, b) => `CASE WHEN ${b} = 0 THEN ${a} * power(${b}, -1) ELSE ${a} / ${b} END`,
);

const PARTS: Readonly<Record<string, Writer>> = {
  ...Object.fromEntries(
    ["year", "quarter", "month", "day", "hour", "minute", "second"].map((name) => [name, named(name)]),
  ),
  doy: named("dayofyear"),
  week: named("weekofyear"),
  dow: (time) => `dayofweek(${time}) - 1`,
  isodow: (time) => `weekday(${time}) + 1`,
};

const ofTime = (write: Writer): FunctionRule =>
  own((time) => (isTemporal(time.type) ? write(convert(time, { kind: "timestamp" })) : undefined));

const datePart = given<string>(0, TEXT, (part) =>
  Object.hasOwn(PARTS, part.toLowerCase()) ? ofTime(PARTS[part.toLowerCase()]!) : undefined,
);

const dateTrunc = given<string>(0, TEXT, (unit) =>
  /^(year|quarter|month|week|day|hour|minute|second)$/i.test(unit)
    ? ofTime((time) => `date_trunc(${sparkText(unit)}, ${time})`)
    : undefined,
);

/** Spark's LIKE takes a backslash for an escape, and DuckDB's has none unless it is given one. */
const like = (not: string): FunctionRule =>
  taking([TEXT, TEXT], (text, pattern) => String.raw`${text} ${not}LIKE replace(${pattern}, '\\', '\\\\')`);

const likeEscape = (not: string): FunctionRule =>
  given<string>(2, TEXT, (escape) =>
    given<string>(1, TEXT, (pattern) => {
      const pieces = [...pattern];
      let rewritten = "";
      for (let piece; (piece = pieces.shift()) !== undefined;) {
        if (piece === escape && pieces.length === 0) return undefined;
        rewritten += piece === escape ? pieces.shift()!.replace(/[%_\\]/, "\\$&") : piece.replace("\\", "\\\\");
      }
      return taking([TEXT], (text) => `${text} ${not}LIKE ${sparkText(rewritten)}`);
    }),
  );

/**
 * DuckDB maps each letter to one letter, while Spark follows Java's rules. Text with a letter on which they differ
 * fails.
 */
function recased(name: string): Writer {
  const special = String.raw`[\u00df\u0130\u0149\u01f0\u0390\u03a3\u03b0\u0587\u1e96-\u1e9a\u1f50-\u1ffc\ufb00-\ufb17]`;
  const complaint = sparkText(`Spark's ${name}() would treat a letter of this text differently: `);
  return (text) =>
    `CASE WHEN ${text} RLIKE ${sparkText(special)} THEN ${raise(complaint, shown(text))} ELSE ${name}(${text}) END`;
}

const ilike = (not: string): FunctionRule =>
  taking([TEXT, TEXT], (...args) => {
    const [text, pattern] = args.map((arg) => recased("lower")(arg));
    return String.raw`${text} ${not}LIKE replace(${pattern}, '\\', '\\\\')`;
  });

/** DuckDB trims every kind of space, and Spark only U+0020. */
const SPACES = sparkText(
  " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
);

const trim = (side: string): FunctionRule =>
  either(
    taking([TEXT], (text) => `trim(${side} ${SPACES} FROM ${text})`),
    taking([TEXT, TEXT], (text, unwanted) => `trim(${side} ${unwanted} FROM ${text})`),
  );

/**
 * The engines disagree on position 0 and on negative positions, so a position must be a constant of at least `least`.
 */
const counted = (least: number, rule: (count: number) => FunctionRule): FunctionRule =>
  given<number>(1, INT, (count) => (count >= least ? rule(count) : undefined));

const substring = counted(1, (start) =>
  either(
    taking([TEXT], (text) => `substring(${text}, ${start})`),
    counted(0, (length) => taking([TEXT], (text) => `substring(${text}, ${start}, ${length})`)),
  ),
);

const roundTo = (digits: number): FunctionRule =>
  own(({ sql, type }) => {
    if (digits < 0 || digits > 15 || !isNumeric(type) || type.kind === "float") return undefined;
    if (type.kind !== "double") return `round(${sql}, ${digits})`;
    // DuckDB rounds the binary value, scaled, where Spark would round its decimal text.
    const scaled = `${sql} * 1e${digits}D`;
    return `CASE WHEN abs(${scaled}) < double('inf') THEN signum(${sql}) * round(abs(${scaled})) / 1e${digits}D ELSE ${sql} END`;
  });

/** Spark's `floor` and `ceil` return a long, which cannot hold a large double, NaN or -0.0. */
const toWhole = (name: string): FunctionRule =>
  own(({ sql, type }) => {
    if (type.kind === "decimal" || isInteger(type)) return `${name}(${sql})`;
    return isFloating(type)
      ? `CASE WHEN abs(${sql}) < 1e16D THEN signum(${sql}) * abs(${name}(${sql})) ELSE ${sql} END`
      : undefined;
  });

const asTexts = (write: Writer): FunctionRule => inResultType(({ kind }) => kind === "string", write);

const RULES: Readonly<Record<string, FunctionRule>> = {
  "+": arithmetic("+"),
  "-": arithmetic("-"),
  "*": arithmetic("*"),
  "/": divide,
  "//": inResultType(isInteger, (a, b) => `${a} DIV ${b}`),
  "%": either(
    inResultType(isFloating, (a, b) => `CASE WHEN ${b} = 0 THEN ${a} * double('nan') ELSE ${a} % ${b} END`),
    arithmetic("%"),
  ),
  abs: inResultType(isNumeric, named("abs")),
  round: either(roundTo(0), given(1, INT, roundTo)),
  floor: toWhole("floor"),
  "ceil ceiling": toWhole("ceil"),
  sqrt: taking([DOUBLE], named("sqrt")),
  isnan: taking([DOUBLE], (value) => `CASE WHEN ${value} IS NOT NULL THEN isnan(${value}) END`),
  greatest: inResultType(isScalar, (...args) => (args.length > 1 ? named("greatest")(...args) : args[0])),
  least: inResultType(isScalar, (...args) => (args.length > 1 ? named("least")(...args) : args[0])),

  "||": asTexts(named("concat")),
  // DuckDB's concat skips a null.
  concat: asTexts((...args) => named("concat_ws")("''", ...args)),
  concat_ws: asTexts(named("concat_ws")),
  "length len char_length": own(({ sql, type }) =>
    type.kind === "string" ? `length(${sql})` : type.kind === "list" ? `size(${sql})` : undefined,
  ),
  "lower lcase": taking([TEXT], recased("lower")),
  "upper ucase": taking([TEXT], recased("upper")),
  trim: trim("BOTH"),
  ltrim: trim("LEADING"),
  rtrim: trim("TRAILING"),
  "substring substr": substring,
  left: counted(0, (count) => taking([TEXT], (text) => `left(${text}, ${count})`)),
  right: counted(0, (count) => taking([TEXT], (text) => `right(${text}, ${count})`)),
  replace: taking([TEXT, TEXT, TEXT], named("replace")),
  contains: taking([TEXT, TEXT], named("contains")),
  "starts_with prefix": taking([TEXT, TEXT], named("startswith")),
  "ends_with suffix": taking([TEXT, TEXT], named("endswith")),
  md5: taking([TEXT], (text) => `md5(${sparkCast(text, { kind: "binary" })})`),
  "~~": like(""),
  "!~~": like("NOT "),
  "~~*": ilike(""),
  "!~~*": ilike("NOT "),
  like_escape: likeEscape(""),
  not_like_escape: likeEscape("NOT "),

  "date_part datepart": datePart,
  "date_trunc datetrunc": dateTrunc,
  ...Object.fromEntries(
    ["year", "quarter", "month", "week", "day", "hour", "minute", "second"].map((name) => [name, ofTime(PARTS[name]!)]),
  ),
};

const BY_NAME = new Map(Object.entries(RULES).flatMap(([names, rule]) => names.split(" ").map((name) => [name, rule])));

/** The rule for a function or operator on one row. Whatever has none is refused. */
export function ruleFor(name: string): FunctionRule {
  return BY_NAME.get(name) ?? refuse(`The ${/^\w/.test(name) ? "function" : "operator"} ${name}`);
}
