import type { RefType, Retention } from "../../formats/refs.js";
import type { Field } from "../../model/types/types.js";
import type { AlterChanges } from "../../table/statements/alter/alter-changes.js";
import { InputError } from "../../util/errors.js";
import type { Cursor } from "../tokens/cursor.js";
import type { TableName } from "../tokens/token.js";
import {
  parseClustering,
  parseColumn,
  parseColumnName,
  parseDefault,
  parseKey,
  parseProperties,
  parseSome,
  parseTerm,
  parseText,
  parseType,
  parseWhole,
} from "./definitions.js";
import type { Parsers } from "./family.js";

/**
 * What one ALTER TABLE changes. `changes` goes to the library as it is. The other members depend on the table's format
 * or current definition, and are turned into changes once the table is open.
 */
export interface Alteration {
  readonly changes?: AlterChanges;
  /** `added` and `retyped` are keyed by the column's path. */
  readonly added?: ReadonlyMap<string, Field>;
  readonly retyped?: ReadonlyMap<string, Field>;
  readonly required?: readonly string[];
  /** Columns and constraints that are to be dropped need not exist. */
  readonly ifExists?: boolean;
  readonly partitionField?: { readonly dropped?: string; readonly added?: string };
  readonly droppedIdentifiers?: readonly string[];
}

export interface SetRef {
  readonly kind: "set ref";
  readonly type: RefType;
  readonly ref: string;
  readonly mode: "create" | "if not exists" | "or replace" | "replace";
  readonly version: bigint | undefined;
  readonly retention: Retention;
}

type Action =
  | ({ readonly kind: "alter table" } & Alteration)
  | { readonly kind: "rename table"; readonly to: readonly string[] }
  | { readonly kind: "drop feature"; readonly feature: string }
  | SetRef
  | { readonly kind: "drop ref"; readonly type: RefType; readonly ref: string; readonly ifExists: boolean };

export type AlterTable = Action & { readonly name: TableName };

export const ALTER_TABLE: Parsers<AlterTable> = {
  "ALTER TABLE": (cursor, text) => ({ name: cursor.tableName(), ...parseAction(cursor, text) }),
  "COMMENT ON TABLE": (cursor) => ({
    kind: "alter table",
    name: cursor.tableName(),
    changes: { comment: parseComment(cursor) },
  }),
  "COMMENT ON COLUMN"(cursor) {
    const { parts, ...rest } = cursor.tableName();
    if (!rest.isPath && parts.length < 2) cursor.fail("TABLE.COLUMN");
    // A path in backticks has taken the column's name as a further part, and a path in quotes has not.
    const [column] = parts.length > 1 ? parts.slice(-1) : (cursor.expect("."), [cursor.identifier()]);
    const name = { ...rest, parts: parts.length > 1 ? parts.slice(0, -1) : parts };
    return { kind: "alter table", name, changes: { setComments: { [column!]: parseComment(cursor) } } };
  },
};

function parseComment(cursor: Cursor): string | null {
  cursor.expect("IS");
  return cursor.accept("NULL") ? null : parseText(cursor) || null;
}

function parseAction(cursor: Cursor, text: string): Action {
  if (cursor.accept("RENAME TO")) return { kind: "rename table", to: cursor.path() };
  if (cursor.accept("DROP FEATURE")) {
    const feature = parseKey(cursor);
    cursor.refuse("Drop the feature without it, which keeps the history.", "TRUNCATE HISTORY");
    return { kind: "drop feature", feature };
  }
  if (cursor.sees("DROP BRANCH|TAG")) {
    const type = (cursor.accept("DROP"), parseRefType(cursor));
    return { kind: "drop ref", type, ifExists: cursor.accept("IF EXISTS"), ref: cursor.identifier() };
  }
  if (cursor.sees("CREATE") || cursor.sees("REPLACE BRANCH|TAG")) return parseSetRef(cursor);
  return { kind: "alter table", ...(parseColumns(cursor, text) ?? parseAlteration(cursor, text)) };
}

const parseRefType = (cursor: Cursor): RefType =>
  cursor.accept("TAG") ? "tag" : cursor.accept("BRANCH") ? "branch" : cursor.fail("BRANCH or TAG");

function parseSetRef(cursor: Cursor): SetRef {
  const [creates, replaces] = [cursor.accept("CREATE"), cursor.accept("OR REPLACE") || cursor.accept("REPLACE")];
  const type = parseRefType(cursor);
  const mode = replaces
    ? creates
      ? "or replace"
      : "replace"
    : cursor.accept("IF NOT EXISTS")
      ? "if not exists"
      : "create";
  const ref = cursor.identifier();
  const version = cursor.accept("AS OF VERSION") ? parseWhole(cursor) : undefined;
  const retention: { -readonly [Key in keyof Retention]: number } = {};
  if (cursor.accept("RETAIN")) retention.maxRefAgeMs = parseAge(cursor);
  if (type === "branch" && cursor.accept("WITH SNAPSHOT RETENTION")) {
    const hasCount = cursor.peek(1)?.sql.toUpperCase() === "SNAPSHOTS";
    if (hasCount) retention.minSnapshotsToKeep = Number(parseWhole(cursor));
    if (!cursor.accept("SNAPSHOTS") || !cursor.done) retention.maxSnapshotAgeMs = parseAge(cursor);
  }
  return { kind: "set ref", type, ref, mode, version, retention };
}

const UNITS = { "DAYS|DAY": 86_400_000, "HOURS|HOUR": 3_600_000, "MINUTES|MINUTE": 60_000 };

function parseAge(cursor: Cursor): number {
  const count = Number(parseWhole(cursor));
  const [, unit] =
    Object.entries(UNITS).find(([words]) => cursor.accept(words)) ?? cursor.fail("DAYS, HOURS or MINUTES");
  return count * unit;
}

function parseColumns(cursor: Cursor, text: string): Alteration | undefined {
  const name = (): string => parseColumnName(cursor);
  const moves = new Map<string, "first" | { after: string }>();
  const move = (column: string): boolean => {
    const position = cursor.accept("FIRST") ? "first" : cursor.accept("AFTER") && { after: cursor.identifier() };
    if (position) moves.set(column, position);
    return Boolean(position);
  };
  if (cursor.accept("ADD COLUMN|COLUMNS")) {
    const added = new Map<string, Field>();
    parseSome(cursor, () => {
      const column = name();
      if (added.has(column)) throw new InputError("A column is added twice.");
      added.set(column, parseColumn(cursor, column, text));
      move(column);
    });
    return { added, changes: { moveColumns: Object.fromEntries(moves) } };
  }
  if (cursor.accept("DROP COLUMN|COLUMNS"))
    return { ifExists: cursor.accept("IF EXISTS"), changes: { dropColumns: parseSome(cursor, name) } };
  if (cursor.accept("RENAME COLUMN"))
    return { changes: { renameColumns: { [name()]: (cursor.expect("TO"), cursor.identifier()) } } };
  if (!cursor.accept("ALTER|CHANGE")) return undefined;

  cursor.accept("COLUMN");
  const [retyped, comments, defaults] = [
    new Map<string, Field>(),
    new Map<string, string>(),
    new Map<string, string | null>(),
  ];
  const [required, makeOptional, syncIdentity]: [string[], string[], string[]] = [[], [], []];
  cursor.list(() => {
    const column = name();
    if (cursor.accept("TYPE")) retyped.set(column, parseType(cursor));
    else if (cursor.accept("SET NOT NULL")) required.push(column);
    else if (cursor.accept("DROP NOT NULL")) makeOptional.push(column);
    else if (cursor.accept("SET DEFAULT")) defaults.set(column, parseDefault(cursor, text));
    else if (cursor.accept("DROP DEFAULT")) defaults.set(column, null);
    else if (cursor.accept("SYNC IDENTITY")) syncIdentity.push(column);
    else if (!cursor.sees("COMMENT") && !move(column))
      cursor.fail("TYPE, COMMENT, SET or DROP NOT NULL, SET or DROP DEFAULT, SYNC IDENTITY, FIRST or AFTER");
    if (cursor.accept("COMMENT")) comments.set(column, parseText(cursor));
  });
  const [moveColumns, setComments] = [Object.fromEntries(moves), Object.fromEntries(comments)];
  const setDefaults = Object.fromEntries(defaults);
  return { retyped, required, changes: { makeOptional, moveColumns, setComments, setDefaults, syncIdentity } };
}

function parseAlteration(cursor: Cursor, text: string): Alteration {
  const columns = (): string[] => parseSome(cursor, () => parseColumnName(cursor));
  if (cursor.accept("SET TBLPROPERTIES")) return { changes: { setProperties: parseProperties(cursor) } };
  if (cursor.accept("UNSET TBLPROPERTIES")) {
    cursor.accept("IF EXISTS");
    return { changes: { unsetProperties: parseSome(cursor, () => parseKey(cursor)) } };
  }
  if (cursor.accept("DROP CONSTRAINT"))
    return { ifExists: cursor.accept("IF EXISTS"), changes: { dropConstraints: [cursor.identifier()] } };
  if (cursor.accept("ADD CONSTRAINT")) {
    const constraint = cursor.identifier();
    cursor.expect("CHECK");
    // The constraint is stored exactly as it was typed, because other engines read it too.
    const tokens = cursor.parenthesized(() => cursor.until());
    return { changes: { addConstraints: { [constraint]: text.slice(tokens[0]!.start, tokens.at(-1)!.end) } } };
  }
  if (cursor.accept("CLUSTER BY")) return { changes: { clusterBy: parseClustering(cursor) } };
  if (cursor.accept("WRITE")) return { changes: parseWriteOrder(cursor) };
  if (cursor.accept("SET IDENTIFIER FIELDS")) return { changes: { identifierFields: columns() } };
  if (cursor.accept("DROP IDENTIFIER FIELDS")) return { droppedIdentifiers: columns() };
  if (cursor.accept("DROP PARTITION FIELD")) return { partitionField: { dropped: parseTerm(cursor) } };
  const dropped = cursor.accept("REPLACE PARTITION FIELD") ? parseTerm(cursor) : undefined;
  if (cursor.accept(dropped === undefined ? "ADD PARTITION FIELD" : "WITH")) {
    const added = parseTerm(cursor);
    cursor.refuse("A partition field is named after its column.", "AS");
    return { partitionField: { dropped, added } };
  }
  cursor.refuse("Make a DEEP CLONE there.", "SET LOCATION");
  cursor.refuse("Use REPLACE TABLE, or change the columns one by one.", "REPLACE COLUMNS");
  return cursor.fail(
    dropped
      ? "WITH"
      : "a change to columns, constraints, TBLPROPERTIES, the order of rows, a PARTITION FIELD, a BRANCH or a TAG",
  );
}

/** What follows WRITE. As in Spark, it also sets how other engines spread the rows among their writers. */
function parseWriteOrder(cursor: Cursor): AlterChanges {
  const term = (): string => {
    const subject = parseTerm(cursor);
    const words = ["ASC", "DESC", "NULLS FIRST", "NULLS LAST"].filter((it) => cursor.accept(it));
    return [subject, ...words].join(" ");
  };
  let isHashed = cursor.accept("DISTRIBUTED BY PARTITION");
  const isLocal = cursor.accept("LOCALLY");
  const sortBy = cursor.accept("ORDERED BY") ? parseSome(cursor, term) : [];
  if (sortBy.length === 0 && (isLocal || !(cursor.accept("UNORDERED") || isHashed)))
    cursor.fail("ORDERED BY, UNORDERED or DISTRIBUTED BY PARTITION");
  isHashed ||= cursor.accept("DISTRIBUTED BY PARTITION");
  const mode = isHashed ? "hash" : sortBy.length === 0 ? "none" : isLocal ? undefined : "range";
  return { sortBy, ...(mode && { setProperties: { "write.distribution-mode": mode } }) };
}
