import type { SnapshotRecord } from "../../formats/inspection.js";
import type { VersionSelector } from "../../formats/snapshot.js";
import { withTableName } from "../../table/shared/context.js";
import { toMilliseconds } from "../../table/shared/time-travel.js";
import type { Table } from "../../table/table.js";
import { InputError, UnsupportedError } from "../../util/errors.js";
import { report, rowsOf, type Report, type StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import type { TableName } from "../tokens/token.js";

export type Arguments = Readonly<Record<string, unknown>>;

export interface Procedure {
  /** The parameters after `table`, in Iceberg's order. Those after a `|` can be given only by name. */
  readonly parameters: string;
  /** The parameters that must be given, separated by spaces. */
  readonly needs?: string;
  run(name: TableName, given: Arguments, scope: Scope): Promise<StatementOutcome>;
}

export type Procedures = Readonly<Record<string, Procedure>>;

export function onTable(
  run: (table: Table, given: Arguments, scope: Scope) => Promise<StatementOutcome>,
): Procedure["run"] {
  return async (name, given, scope) => {
    const table = await scope.warehouse.openWhole(name);
    return withTableName(table.location, () => run(table, given, scope));
  };
}

/**
 * A procedure's result, with the columns that Iceberg gives it. In the default dialect they come after the columns of
 * Varve's report, if there is one.
 */
export function output(scope: Scope, columns: string, row: object, result?: Report): StatementOutcome {
  return result && !scope.isSpark ? report(result, { columns, row }) : rowsOf(columns, [row]);
}

export const instantOf = (time: unknown): Date | undefined =>
  time === undefined ? undefined : new Date(toMilliseconds(time as string));

export function snapshotIdOf(value: unknown): bigint {
  if (typeof value === "bigint" || Number.isSafeInteger(value) || (typeof value === "string" && /^-?\d+$/.test(value)))
    return BigInt(value as string);
  throw new InputError("snapshot_id is a whole number. Bind one beyond 2^53 as a bigint.");
}

/** A snapshot and its ancestors, newest first. */
export async function ancestorsOf({ context: { format } }: Table, at?: VersionSelector): Promise<SnapshotRecord[]> {
  const inspection = await format.inspection?.();
  if (inspection) return inspection.ancestors(await format.load(at));
  throw new UnsupportedError(`The ${format.name} format has no snapshots. Use RESTORE and DESCRIBE HISTORY.`);
}
