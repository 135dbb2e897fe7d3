import { matchField } from "../../engine/sql/conform.js";
import type { ObjectRows, RowSource } from "../../engine/sources/source.js";
import type { FormatName } from "../../formats/format.js";
import { nearestType } from "../../formats/providers.js";
import type { RowFitter } from "../../model/schema/row-fitter.js";
import { checkNames, newField } from "../../model/schema/schema-spec.js";
import { childrenOf, formatType, mapChildren, type Field, type Schema, type Type } from "../../model/types/types.js";
import { InputError } from "../../util/errors.js";
import type { StatementRun } from "../run/statement-run.js";
import { ATTENDED, drifts, planFit, type DriftOptions, type MergeSchemaOptions } from "./drift.js";

/**
 * Applies `mergeSchema` and `rescue`, and then runs the write. Some bad rows, such as those that break a constraint,
 * are found only by the write. If only such rows had a new column, the write runs again without that column.
 */
export async function withDrift<T>(
  run: StatementRun,
  source: RowSource,
  options: DriftOptions | undefined,
  write: () => Promise<T>,
): Promise<T> {
  if (!drifts(options)) return write();
  const before = run.state;
  const objects = await source.objects?.(run.schema, options.rescue !== undefined);
  if (!objects) {
    if (options.rescue !== undefined)
      throw new InputError("rescue works on objects and JSON files, and not on Arrow data or a query's rows.");
    await addSourceColumns(run, source, () => true);
    return write();
  }
  const { badRows } = source;
  const failsAlone = badRows !== undefined || options.rescue !== undefined;
  const plan = (): Promise<RowFitter> =>
    planFit(run.context, before, options, {
      ...objects.policy,
      ...(options.rescue === undefined && ATTENDED),
      skipsChecks: !failsAlone,
      show: (fitter) => learnAll(fitter, objects, failsAlone),
    });
  for (let fitter = await plan(); ; run.resetTo(before)) {
    await applyFitter(run, objects, fitter);
    const rejected = badRows?.count;
    const result = await write();
    if (run.state === before || badRows?.count === rejected) return result;
    const written = fitter.schema;
    fitter = await plan();
    if (shapeOf(fitter.schema) === shapeOf(written)) return result;
  }
}

/** Does what `mergeSchema` asks of a merge, before its source is prepared. The source's own columns are not added. */
export async function mergeSchema(
  run: StatementRun,
  source: RowSource,
  options: MergeSchemaOptions,
  declared: Schema,
): Promise<void> {
  if (!drifts(options)) return;
  const passes = (name: string): boolean => matchField(declared, name) !== undefined && !matchField(run.schema, name);
  const objects = await source.objects?.(run.schema, false);
  if (!objects) return addSourceColumns(run, source, (name) => !passes(name));
  const fitter = await planFit(run.context, run.state, options, {
    passes,
    ...ATTENDED,
    skipsChecks: true,
    show: (learner) => learnAll(learner, objects, source.badRows !== undefined),
  });
  await applyFitter(run, objects, fitter);
}

/**
 * With `failsAlone`, a bad row does not fail the write. It is refused again when it is written, and is reported then.
 */
function learnAll(fitter: RowFitter, objects: ObjectRows, failsAlone: boolean): Promise<void> {
  return objects.forEach((row, place) => {
    const error = fitter.learn(row, place);
    if (error && !failsAlone) throw error;
  });
}

async function applyFitter(run: StatementRun, objects: ObjectRows, fitter: RowFitter): Promise<void> {
  const { schema } = fitter;
  if (schema !== run.schema) run.alter({ schema });
  await objects.editWith((row, place) => fitter.fit(row, place));
}

const shapeOf = (fields: Schema): string => formatType({ kind: "struct", fields });

/** For a source whose columns have types of their own. */
async function addSourceColumns(
  run: StatementRun,
  source: RowSource,
  isWanted: (name: string) => boolean,
): Promise<void> {
  const offered = await (source.typedColumns?.(run.schema) ?? source.inferSchema());
  const schema = union(
    run.schema,
    offered.filter(({ name }) => isWanted(name)),
    run.context.format.name,
  );
  if (schema !== run.schema) run.alter({ schema });
}

/** Adds the offered fields that `fields` lacks. Returns the same array object if there are none. */
function union(fields: Schema, offered: Schema, format: FormatName): Schema {
  const merged = [...fields];
  for (const source of offered) {
    const field = matchField(fields, source.name);
    const type = field && unionOfTypes(field.type, source.type, format);
    if (!field) merged.push(toNewField(source, format));
    else if (type && type !== field.type) merged[fields.indexOf(field)] = { ...field, type };
  }
  if (merged.length > fields.length) return checkNames(merged, "the merged schema");
  return merged.every((field, index) => field === fields[index]) ? fields : merged;
}

function unionOfTypes(type: Type, offered: Type, format: FormatName): Type {
  if (type.kind !== offered.kind) return type;
  const before = childrenOf(type);
  const after = union(before, childrenOf(offered), format);
  if (after === before) return type;
  return type.kind === "struct"
    ? { ...type, fields: after }
    : mapChildren(type, (child) => after[before.indexOf(child)]!);
}

function toNewField({ name, type }: Field, format: FormatName, required = false): Field {
  const inner = mapChildren(type, (child) => toNewField(child, format, type.kind === "map" && child === type.key));
  return newField(name, nearestType(format, inner), required);
}
