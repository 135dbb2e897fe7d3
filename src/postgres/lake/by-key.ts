// Applies the changes of a table that has a key, as upserts and deletes of the keyed statement.

import { fileGroups, selectedRows } from "../../engine/read/file-rows.js";
import { sqlNames } from "../../engine/sql/sql-text.js";
import { RowMask } from "../../model/table/row-mask.js";
import { tupleKey, type Datum } from "../../model/types/values.js";
import type { StatementRun } from "../../table/run/statement-run.js";
import { applyChanges } from "../../table/statements/keyed/keyed-changes.js";
import type { RowChange } from "../../table/statements/keyed/keying.js";
import { StoredKeys } from "../../table/statements/keyed/stored-keys.js";
import { InputError } from "../../util/errors.js";
import type { SourceChange } from "../source/pgoutput.js";
import { outOfStep, type Replica } from "./replica.js";
import type { NewRun } from "./reshape.js";

/** The most moved rows in one statement. Their large values have to be read into memory. */
const MAX_MOVES = 256;
const NONE: readonly number[] = [];

type Row = readonly Datum[];

export async function applyByKey(newRun: NewRun, replica: Replica, changes: readonly SourceChange[]): Promise<void> {
  const { columns, key: names } = replica.shape;
  const key = names.map((name) => columns.findIndex((column) => column.name === name));
  const keyOf = (row: Row): string => tupleKey(key.map((index) => row[index]!));
  let rows: RowChange[] = [];
  /**
   * An update that changes a key is a delete and an upsert. If Postgres left unchanged large values out of the upsert,
   * this maps it to the delete, whose key finds those values.
   */
  let moves = new Map<RowChange, RowChange>();
  const flush = async (): Promise<void> => {
    const run = newRun("merge");
    const whole = moves.size > 0 ? completeMoves(rows, moves, await storedRows(run), keyOf, replica) : rows;
    await applyChanges(run, replica.finder, { key: names }, whole);
    [rows, moves] = [[], new Map<RowChange, RowChange>()];
  };
  const storedRows = async (run: StatementRun): Promise<Map<string, Row>> =>
    new Map((await readRows(run, replica, key, [...moves.values()])).map((row) => [keyOf(row), row]));

  for (const { before, after, missing } of changes) {
    if (before && key.some((index) => before[index] === null)) throw keyNotSent(replica);
    const upsert = after && { values: after, missing, isDelete: false };
    if (before && (!after || (key.some((it) => before[it] !== after[it]) && keyOf(before) !== keyOf(after)))) {
      const removal = { values: before, missing: NONE, isDelete: true };
      rows.push(removal);
      if (upsert && missing.length > 0) moves.set(upsert, removal);
    }
    if (upsert) rows.push(upsert);
    if (moves.size >= MAX_MOVES) await flush();
  }
  if (rows.length > 0) await flush();
}

/**
 * Fills in the values that Postgres left out of rows whose key changed. `known` starts with the stored rows by their
 * old keys, and follows the changes in order.
 */
function completeMoves(
  changes: readonly RowChange[],
  moves: ReadonlyMap<RowChange, RowChange>,
  known: Map<string, Row>,
  keyOf: (row: Row) => string,
  replica: Replica,
): RowChange[] {
  return changes.map((change) => {
    if (change.isDelete) return change;
    const { missing } = change;
    const old = missing.length > 0 ? known.get(keyOf((moves.get(change) ?? change).values)) : [];
    if (!old && moves.has(change)) throw outOfStep(replica);
    if (!old) return change;
    const values = change.values.map((value, index) => (missing.includes(index) ? old[index]! : value));
    known.set(keyOf(values), values);
    return { values, missing: NONE, isDelete: false };
  });
}

async function readRows(run: StatementRun, { finder }: Replica, key: number[], keys: RowChange[]): Promise<Row[]> {
  const { matches } = await StoredKeys.find(run, finder, { key, sequence: undefined }, [keys]);
  const selections = matches.map(({ file, positions }) => ({ file, mask: RowMask.of(positions), except: false }));
  const { schema } = run;
  const types = schema.map(({ type }) => type);
  return run.withSession(async (session) => {
    const rows: Row[] = [];
    for await (const group of session.inTurn(fileGroups(run.context.store, selections))) {
      const query = await selectedRows(run.reader(session), group, schema);
      rows.push(...(await session.rows(`SELECT ${sqlNames(schema).join(", ")} FROM (${query})`, types)));
    }
    return rows;
  });
}

function keyNotSent({ source: { name } }: Replica): InputError {
  return new InputError(
    `A change to ${name} came without its key, as its replica identity was another. Run once with --recopy ${name}.`,
  );
}
