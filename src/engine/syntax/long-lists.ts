// DuckDB spends tens of microseconds and kilobytes of memory on each item of `x IN (...)`, each time that it sees the
// text. So Varve reads a long list of plain constants itself, and gives it to DuckDB as one string.
import { fromHex } from "../../util/bytes.js";
import { constantOfTyped, constantOfValue, valueSql, type Constant } from "./constants.js";
import { unquote } from "../../util/sql-lexer.js";

/** Shorter lists cost little, and DuckDB can skip row groups by each of their values. */
const LEAST_ITEMS = 200;

/** An item of a list, or one member of an item that is a tuple. */
export interface Cell {
  /** As written, or the SQL for a bound value. */
  readonly sql: string;
  readonly constant: Constant | undefined;
  /** Present if it is text that is cast to a type. */
  readonly typed?: { readonly type: string; readonly text: string };
  /** The number of its placeholder, if it is a bound value. */
  readonly parameter?: number;
}

/** What stands between the brackets of `IN (...)` or `[...]`, from `start` up to `end`. */
export interface LongList {
  readonly start: number;
  readonly end: number;
  /** One array of cells for a list of values, and one for each member for a list of tuples. */
  readonly columns: readonly (readonly Cell[])[];
}

/**
 * The bound on repetition keeps the regular expression from overflowing the stack. A string with more quotes is left to
 * DuckDB.
 */
const STRING = "(?:'[^']*'){1,1000}";
const NUMBER = String.raw`-?\d+(?:\.\d+)?(?:e[+-]?\d+)?`;
const TYPE = "date|time|timestamp|timestamptz|timestamp_ns|timestamptz_ns|uuid|float|double";
const SPACE = String.raw`[ \t\r\n]*`;
const CELL = new RegExp(
  `${SPACE}(${[
    String.raw`(${NUMBER})|\((-[\d.e+-]+)\)|\$([1-9]\d*)|(null|true|false)`,
    `(${STRING})(?:::(${TYPE})\\b)?|(${TYPE}) *(${STRING})|cast\\((${STRING}) as (${TYPE})\\)`,
    String.raw`from_hex\('((?:[\da-f]{2})*)'\)`,
  ].join("|")})${SPACE}`,
  "iy",
);
const TUPLE_START = new RegExp(String.raw`${SPACE}\(`, "y");
const TUPLE_END = new RegExp(String.raw`\)${SPACE}`, "y");

/** Undefined unless the text from `start` is a long list of constants, or of tuples of them. Offsets are in characters. */
export function readLongList(text: string, start: number, values: readonly unknown[]): LongList | undefined {
  const closing = text[start - 1] === "(" ? ")" : "]";
  let next = start;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = next;
    const match = pattern.exec(text);
    if (match) next = pattern.lastIndex;
    return match;
  };
  const takeComma = (): boolean => text[next] === "," && ++next > 0;
  const takeCell = (): Cell | undefined => {
    const match = take(CELL);
    return match ? cellOf(match, values) : undefined;
  };
  const takeTuple = (): (Cell | undefined)[] => {
    if (!take(TUPLE_START)) return [undefined];
    const cells = [takeCell()];
    while (takeComma()) cells.push(takeCell());
    return take(TUPLE_END) && cells.length > 1 ? cells : [undefined];
  };

  const hasTuples = !take(CELL);
  next = start;
  const columns: Cell[][] = [];
  do {
    const row = hasTuples ? takeTuple() : [takeCell()];
    if (row.includes(undefined) || (columns.length > 0 && row.length !== columns.length)) return undefined;
    row.forEach((cell, index) => (columns[index] ??= []).push(cell!));
  } while (takeComma());
  return text[next] === closing && columns[0]!.length >= LEAST_ITEMS ? { start, end: next, columns } : undefined;
}

function cellOf(match: RegExpExecArray, values: readonly unknown[]): Cell | undefined {
  const [, sql = "", number, negative, place, word, string, suffix, prefix, prefixed, cast, castType, hex] = match;
  if (number ?? negative) return { sql, constant: { kind: "number", text: number ?? negative! } };
  if (place) {
    const [parameter, value] = [Number(place), values[Number(place) - 1]];
    return parameter > values.length
      ? undefined
      : { sql: valueSql(value), constant: constantOfValue(value), parameter };
  }
  if (word) return { sql, constant: constantOfValue(JSON.parse(word.toLowerCase())) };
  if (hex !== undefined) return { sql, constant: constantOfValue(fromHex(hex)) };
  const [text, type] = [unquote((string ?? prefixed ?? cast)!), (suffix ?? prefix ?? castType)?.toUpperCase()];
  if (type === undefined) return { sql, constant: { kind: "text", text } };
  return { sql, constant: constantOfTyped(type, text), typed: { type, text } };
}

/** The list as SQL, with `write` giving each cell. */
export function writeList({ columns }: LongList, write: (cell: Cell, column: number) => string): string {
  const rowAt = (row: number): string => columns.map((cells, column) => write(cells[row]!, column)).join(", ");
  return columns[0]!.map((_, row) => (columns.length > 1 ? `(${rowAt(row)})` : rowAt(row))).join(", ");
}
