import { InputError } from "../../util/errors.js";
import type { Cursor } from "../tokens/cursor.js";
import { parseColumnName, parseSome } from "./definitions.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Parsers } from "./family.js";
import type { TableName, Token } from "../tokens/token.js";
import { parseTravel, type Travel } from "./travel.js";

export interface Argument {
  /** Absent for one that is given by position. */
  readonly name: string | undefined;
  /** A constant, or a `Map` of them. */
  readonly value: unknown;
  readonly start: number | undefined;
}

export interface Call {
  readonly kind: "call";
  readonly procedure: string;
  readonly args: readonly Argument[];
  readonly start: number | undefined;
}

type Filter = readonly Token[] | undefined;

export type Maintenance =
  | Call
  | ({ readonly name: TableName } & (
      | { readonly kind: "restore"; readonly travel: Travel }
      | { readonly kind: "optimize"; readonly full: boolean; readonly where: Filter; readonly zOrderBy?: string[] }
      | { readonly kind: "reorg"; readonly where: Filter }
      | { readonly kind: "vacuum"; readonly hours?: number; readonly force: boolean; readonly dryRun: boolean }
    ));

export const MAINTENANCE: Parsers<Maintenance> = {
  RESTORE: (cursor) => ({
    kind: "restore",
    name: (cursor.accept("TABLE"), cursor.tableName()),
    travel: (cursor.accept("TO"), parseTravel(cursor) ?? cursor.fail("VERSION AS OF or TIMESTAMP AS OF")),
  }),
  OPTIMIZE: (cursor) => ({
    kind: "optimize",
    name: cursor.tableName(),
    full: cursor.accept("FULL"),
    where: cursor.accept("WHERE") ? cursor.until("ZORDER BY") : undefined,
    zOrderBy: cursor.accept("ZORDER BY") ? parseSome(cursor, () => parseColumnName(cursor)) : undefined,
  }),
  REORG(cursor) {
    const name = (cursor.accept("TABLE"), cursor.tableName());
    const where = cursor.accept("WHERE") ? cursor.until("APPLY (") : undefined;
    cursor.expect("APPLY");
    cursor.parenthesized(() => (cursor.refuse("", "UPGRADE UNIFORM"), cursor.expect("PURGE")));
    return { kind: "reorg", name, where };
  },
  VACUUM: (cursor) => ({
    kind: "vacuum",
    name: cursor.tableName(),
    hours: (cursor.accept("FULL"), cursor.accept("RETAIN") ? parseHours(cursor) : undefined),
    force: cursor.accept("FORCE"),
    dryRun: cursor.accept("DRY RUN"),
  }),
  /** `CALL [catalog.]system.procedure('table', name => value, ...)`. */
  CALL: (cursor) => ({
    kind: "call",
    start: cursor.peek()?.start,
    procedure: cursor.path().at(-1)!.toLowerCase(),
    args: cursor.parenthesizedList(() => parseArgument(cursor)),
  }),
};

/** Refuses a null or an empty string, which `Number` would turn into zero hours. */
function parseHours(cursor: Cursor): number {
  const start = cursor.peek()?.start;
  const value = cursor.constant();
  cursor.expect("HOURS|HOUR");
  const isNumber = typeof value === "string" ? value.trim() !== "" : ["number", "bigint"].includes(typeof value);
  if (isNumber && Number(value) >= 0) return Number(value);
  throw withPosition(new InputError("RETAIN takes a number of hours, 0 or more."), start);
}

function parseArgument(cursor: Cursor): Argument {
  const start = cursor.peek()?.start;
  const name = /^=>?$/.test(cursor.peek(1)?.sql ?? "") ? cursor.identifier().toLowerCase() : undefined;
  if (name !== undefined && !cursor.accept("=>")) cursor.expect("= >");
  if (!cursor.accept("MAP")) return { name, start, value: cursor.constant() };
  const entry = (): [string, string] => [String(cursor.constant()), (cursor.expect(","), String(cursor.constant()))];
  return { name, start, value: new Map(cursor.parenthesized(() => (cursor.sees(")") ? [] : cursor.list(entry)))) };
}
