import type { RowRule } from "../../../model/table/configuration.js";
import { CorruptTableError, quoted, UnsupportedError } from "../../../util/errors.js";
import { dottedName, walkFields } from "../../../model/types/schema.js";
import type { Field } from "../../../model/types/types.js";
import { member } from "../log/actions.js";
import { LENGTH_LIMIT } from "./schema.js";
import type { Metadata } from "./table-configuration.js";

export const CONSTRAINT = /^delta\.constraints\./i;

/** A rule, and the column or property that holds it. */
type OwnedRule = RowRule & { readonly owner: number | string };

const COMPUTED = [
  { kind: "generated", feature: "generatedColumns", key: "delta.generationExpression" },
  { kind: "default", feature: "allowColumnDefaults", key: "CURRENT_DEFAULT" },
] as const;

/** Every rule that new rows must obey. Throws if the table has a rule that Varve cannot express as a `RowRule`. */
export function rulesOf(metadata: Metadata): RowRule[] {
  const limits = [...walkFields(metadata.configuration.schema)].flatMap(({ field, path, repeated }) => {
    const declared = metadata.notes.get(field.id)?.[LENGTH_LIMIT];
    return typeof declared === "string" ? lengthChecks(path, repeated, declared) : [];
  });
  return [...storedRules(metadata), ...limits];
}

/** The rules whose expressions the table stores. As in Spark, checks hold whether or not the protocol has their feature. */
export function storedRules({ configuration, features, notes }: Metadata): OwnedRule[] {
  const rules: OwnedRule[] = [];
  for (const [key, expression] of Object.entries(configuration.properties)) {
    const name = `the CHECK constraint ${quoted(key.replace(CONSTRAINT, ""))}`;
    if (CONSTRAINT.test(key)) rules.push({ kind: "check", name, expression, owner: key });
  }
  for (const { field, path } of walkFields(configuration.schema)) {
    const { id } = field;
    const invariant = notes.get(id)?.["delta.invariants"];
    if (invariant !== undefined) {
      const name = `the invariant of column ${quoted(dottedName(path))}`;
      rules.push({ kind: "check", name, expression: invariantText(invariant, name), owner: id });
    }
    for (const { kind, feature, key } of COMPUTED) {
      const expression = notes.get(id)?.[key];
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

/** `declared` is the column's type as Spark spells it, such as `struct<a:varchar(5),b:string>`. */
function lengthChecks(column: readonly Field[], isRepeated: boolean, declared: string): RowRule[] {
  const types = [...declared.matchAll(/(?<=^|[:<,])(?:string|(var)?char\(\s*(\d+)\s*\))(?=$|[,>])/g)];
  const strings = [...walkFields(column.slice(-1), column.slice(0, -1), isRepeated)].filter(
    ({ field }) => field.type.kind === "string",
  );
  if (types.length !== strings.length) throw cannotApply(column, `the length limit ${quoted(declared)}`);
  return strings.flatMap(({ path, repeated }, index): RowRule[] => {
    const [type, varying, length] = types[index]!;
    if (length === undefined) return [];
    if (repeated) throw cannotApply(path, "a char or varchar length limit inside a list or a map");
    const sql = sparkName(path);
    const name = `the type ${type} of column ${quoted(dottedName(path))}`;
    return [
      {
        kind: "check",
        name: varying ? name : `${name} (pad shorter values with spaces)`,
        expression: `${sql} IS NULL OR length(${sql}) ${varying ? "<=" : "="} ${length}`,
      },
    ];
  });
}

export function sparkName(path: readonly Field[]): string {
  return path.map(({ name }) => `\`${name.replaceAll("`", "``")}\``).join(".");
}

function cannotApply(path: readonly Field[], rule: string): UnsupportedError {
  return new UnsupportedError(
    `Cannot write to this table: column ${quoted(dottedName(path))} has ${rule}, which Varve cannot apply.`,
    { column: dottedName(path) },
  );
}
