import type { RowRule } from "../../../model/table/configuration.js";
import { CorruptTableError, quoted, UnsupportedError } from "../../../util/errors.js";
import { dottedName, walkFields } from "../../../model/types/schema.js";
import type { Field } from "../../../model/types/types.js";
import { quoteSparkName } from "../../../util/sql-fragment.js";
import { member } from "../log/actions.js";
import { LENGTH_LIMIT } from "./schema.js";
import type { Metadata } from "./table-configuration.js";
import { FILLS, limitsOf } from "./declarations.js";
import { highWaterMarkOf } from "./high-water-marks.js";

export const CONSTRAINT = /^delta\.constraints\./i;

/** A rule, and the column or property that holds it. */
type OwnedRule = Extract<RowRule, { expression: string }> & { readonly owner: number | string };

/** Every rule that new rows must obey. Throws if the table has a rule that Varve cannot express as a `RowRule`. */
export function rulesOf(metadata: Metadata): RowRule[] {
  const rules: RowRule[] = storedRules(metadata);
  let hasLimits = false;
  for (const { field, path } of walkFields(metadata.configuration.schema)) {
    const declared = metadata.columnMetadata.get(field.id)?.[LENGTH_LIMIT];
    if (!limitsOf(field, declared)) throw cannotApply(path, `the length limit ${quoted(declared as string)}`);
    hasLimits ||= field.limit !== undefined;
    if (field.fill?.kind === "identity")
      rules.push({ ...field.fill, fieldId: field.id, highWaterMark: highWaterMarkOf(metadata, field) });
  }
  return hasLimits ? [...rules, { kind: "lengths" }] : rules;
}

/** The rules whose expressions the table stores. As in Spark, checks hold whether or not the protocol has their feature. */
export function storedRules({ configuration, features, columnMetadata }: Metadata): OwnedRule[] {
  const rules: OwnedRule[] = [];
  for (const [key, expression] of Object.entries(configuration.properties)) {
    const name = `the CHECK constraint ${quoted(key.replace(CONSTRAINT, ""))}`;
    if (CONSTRAINT.test(key)) rules.push({ kind: "check", name, expression, owner: key });
  }
  for (const { field, path } of walkFields(configuration.schema)) {
    const { id } = field;
    const invariant = columnMetadata.get(id)?.["delta.invariants"];
    if (invariant !== undefined) {
      const name = `the invariant of column ${quoted(dottedName(path))}`;
      rules.push({ kind: "check", name, expression: invariantText(invariant, name), owner: id });
    }
    for (const kind of ["generated", "default"] as const) {
      const { feature, key } = FILLS[kind];
      const expression = columnMetadata.get(id)?.[key];
      if (expression === undefined || !features.has(feature)) continue;
      if (path.length > 1) throw cannotApply(path, `${key} on a nested column`);
      if (typeof expression !== "string") throw cannotApply(path, `a ${key} that is not text`);
      rules.push({ kind, fieldId: id, expression, owner: id });
    }
  }
  return rules;
}

function invariantText(json: unknown, name: string): string {
  let expression: unknown;
  try {
    expression = member(member(typeof json === "string" ? JSON.parse(json) : json, "expression"), "expression");
  } catch {
    // Reported below.
  }
  if (typeof expression === "string") return expression;
  throw new CorruptTableError(`The schema in the log is damaged: ${name} holds no expression.`);
}

export function sparkName(path: readonly Field[]): string {
  return path.map(({ name }) => quoteSparkName(name)).join(".");
}

function cannotApply(path: readonly Field[], rule: string): UnsupportedError {
  return new UnsupportedError(
    `Cannot write to this table: column ${quoted(dottedName(path))} has ${rule}, which Varve cannot apply.`,
    { column: dottedName(path) },
  );
}
