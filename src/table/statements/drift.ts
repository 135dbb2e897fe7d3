import type { TableSnapshot } from "../../formats/snapshot.js";
import { acceptedMembers } from "../../model/schema/accepted-members.js";
import { refusalOf } from "../../model/schema/row-faults.js";
import { RowFitter, type FitPolicy } from "../../model/schema/row-fitter.js";
import { checkNesting } from "../../model/schema/schema-spec.js";
import { unknownColumn } from "../../model/types/schema.js";
import { formatFieldType, type Field, type Schema } from "../../model/types/types.js";
import { InputError, quoted } from "../../util/errors.js";
import { checkBoolean } from "../../util/setting-checks.js";
import type { TableContext } from "../shared/context.js";

/** Whether a write may add columns. */
export interface MergeSchemaOptions {
  /**
   * Adds the columns and struct members that the rows have and the table lacks, in the same commit.
   *
   * It never changes the type of a column. If two writers add the same key at once, the first to commit decides its
   * type.
   */
  readonly mergeSchema?: boolean;
}

/** What a write does with keys and values that the table has no column for. */
export interface DriftOptions extends MergeSchemaOptions {
  /**
   * The name of a `variant` or `string` column. It collects each key of a row that has no column, or whose value does
   * not fit its column.
   *
   * A column whose value is rescued is null, even if it has a default. A `string` rescue column holds JSON, in which a
   * `Date` is ISO text and bytes are hexadecimal. A keyed writer's upsert replaces the rescued keys that it names and
   * keeps the others, so it must read the old rows.
   */
  readonly rescue?: string;
}

/** Options in which `mergeSchema` or `rescue` is known to be set. */
export type Drifting = { readonly mergeSchema: true } | { readonly rescue: string };

/**
 * The limits for a writer, and for a write with `rescue`. These run unattended, so one odd event must not spoil the
 * table.
 */
const UNATTENDED = {
  // Events may have ids for keys.
  maxColumns: 1000,
  // A column with a change feed's name stops the table's consumers. Spark cannot read one with an Iceberg metadata name.
  reserved: new Set([
    ...["_change_type", "_commit_version", "_commit_timestamp"],
    ...["_file", "_pos", "_deleted", "_spec_id", "_partition", "_row_id", "_last_updated_sequence_number"],
  ]),
};

/** The limits of any other write. */
export const ATTENDED = { maxColumns: 10_000, reserved: undefined };

/** Checks the options, and says whether either is on. */
export function drifts(options: DriftOptions | undefined): options is DriftOptions {
  const [mergeSchema, rescue] = [options?.mergeSchema ?? false, options?.rescue];
  checkBoolean(mergeSchema, "mergeSchema");
  if (rescue !== undefined && typeof rescue !== "string") throw new InputError("rescue must be the name of a column.");
  return mergeSchema || rescue !== undefined;
}

interface FitRequest extends Partial<FitPolicy> {
  /** Passes every row to the fitter's `learn`. It may be called several times, each time with a new fitter. */
  show(fitter: RowFitter): Promise<void> | void;
}

/** Returns a fitter whose schema is that of `state`, with the columns that the rows add. */
export async function planFit(
  { format }: TableContext,
  state: TableSnapshot,
  options: DriftOptions,
  request: FitRequest,
): Promise<RowFitter> {
  const { schema: before, spec, layout } = state.configuration;
  const isPartition = ({ id }: Field): boolean => spec.fields.some(({ sourceId }) => sourceId === id);
  const ids = filledFieldIds(state);
  const policy: FitPolicy = {
    mergeSchema: options.mergeSchema ?? false,
    rescue: rescueColumn(state, options.rescue, request.identifying),
    ...UNATTENDED,
    filled: before.filter(({ id }) => ids.includes(id)).map(({ name }) => name),
    neverEmpty: options.rescue !== undefined && layout.emptyPartitionIsNull ? before.filter(isPartition) : undefined,
    ...request,
  };
  const checkSchema = (schema: Schema): void => {
    checkNesting(schema, before);
    format.alter(state, { schema });
  };
  const accepts = (schema: Schema): boolean => schema === before || !refusalOf(() => checkSchema(schema));
  const learn = async (checks: Partial<FitPolicy>): Promise<RowFitter> => {
    const fitter = new RowFitter(before, { ...policy, ...checks });
    await request.show(fitter);
    return fitter;
  };
  // Asking the format about each new column is slow, so it is done only for those that may be at fault.
  const hopeful = await learn({});
  if (policy.skipsChecks || accepts(hopeful.schema)) return hopeful;
  const careful = await learn({ checkSchema, unchecked: acceptedMembers(before, hopeful.schema, accepts) });
  // An unchecked name can still clash with one that was checked before it came.
  return accepts(careful.schema) ? careful : learn({ checkSchema });
}

/** The ids of the columns that the table fills in if a row leaves them out. */
export function filledFieldIds(state: TableSnapshot): number[] {
  return (state.writeSettings("append").rules ?? []).flatMap((rule) => ("fieldId" in rule ? rule.fieldId : []));
}

function rescueColumn(
  state: TableSnapshot,
  name: string | undefined,
  identifying: readonly string[] = [],
): Field | undefined {
  if (name === undefined) return undefined;
  const { schema, spec } = state.configuration;
  const refuse = (reason: string): never => {
    throw new InputError(`The column ${quoted(name)} cannot be the rescue column. ${reason}`, { column: name });
  };
  const field =
    schema.find((column) => column.name === name) ??
    refuse(`${unknownColumn(schema, name)} Add it first, as a variant or a string.`);
  if (!["variant", "string"].includes(field.type.kind) || field.required)
    refuse(`It is a ${formatFieldType(field)}, and must be a variant or a string that can be null.`);
  if (identifying.includes(name)) refuse("It is the writer's key or sequence.");
  if (spec.fields.some(({ sourceId }) => sourceId === field.id)) refuse("The table is partitioned by it.");
  return field;
}
