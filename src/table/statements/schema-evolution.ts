import { matchField } from "../../engine/sql/conform.js";
import type { RowSource } from "../../engine/sources/source.js";
import type { FormatName } from "../../formats/format.js";
import { nearestType } from "../../formats/providers.js";
import { withObjectKeys } from "../../model/schema/alter-inference.js";
import { InputError } from "../../util/errors.js";
import { checkNames, newField } from "../../model/schema/schema-spec.js";
import { childrenOf, mapChildren, type Field, type Schema, type Type } from "../../model/types/types.js";
import type { StatementRun } from "../run/statement-run.js";

/** Whether a write may add columns. */
export interface MergeSchemaOptions {
  /** Adds the columns and struct members that the rows have and the table lacks, in the same commit. */
  readonly mergeSchema?: boolean;
}

/** Does what `mergeSchema` asks, before the source is prepared. Top-level names in `except` are not added. */
export async function mergeSchema(
  run: StatementRun,
  rows: RowSource,
  options: MergeSchemaOptions | undefined,
  except: Schema = [],
): Promise<void> {
  const wanted = options?.mergeSchema ?? false;
  if (typeof wanted !== "boolean") throw new InputError("mergeSchema must be true or false.");
  if (!wanted) return;
  const objects = await rows.sampleObjects?.();
  const isWanted = (name: string): boolean => !matchField(except, name) || matchField(run.schema, name) !== undefined;
  const offered = objects ? withObjectKeys(run.schema, objects, isWanted) : await rows.inferSchema();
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
