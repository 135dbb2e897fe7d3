import { quoted } from "../../../util/errors.js";
import { newField } from "../../../model/schema/schema-spec.js";
import type { Field, Schema } from "../../../model/types/types.js";
import { formatValue, parseValue } from "../../../model/values/value-text.js";
import { complain, conformValue, matchField, noValue, type Relation, type ValuePlace } from "../../sql/conform.js";
import { cast, literal, sqlNames, textLiteral } from "../../sql/sql-text.js";
import { memberIndex } from "./file-groups.js";
import { folderColumns, folderDatum, folderMisfit, folderValue, type FolderKey } from "./folder-keys.js";
import { memberKey, mergeTypes, type InferredType } from "../infer/inferred-type.js";
import type { Kind } from "../infer/kinds.js";

/** The folder keys of each file that a reader reads. Within a group, the keys have the same names. */
type Keys = readonly (readonly FolderKey[])[];

/** Adds the columns of `key=value` folders to the type of the files' rows. */
export function withFolderTypes(inferred: InferredType, keys: Keys): InferredType {
  const { members = [] } = inferred;
  const held = new Set(members.map(([name]) => memberKey(name)));
  const lacked = [...keys[0]!.entries()].filter(([, { name }]) => !held.has(memberKey(name)));
  const typeAt = (depth: number): InferredType =>
    [...new Set(keys.map((own) => folderValue(own[depth]!)))].map((text) => inferredTypeOf(text)).reduce(mergeTypes);
  const added = lacked.flatMap(([depth, { name, isShared }]) =>
    isShared ? [] : [[name.trim(), typeAt(depth)] as const],
  );
  const notes = lacked.flatMap(([, { folder, isShared }]) =>
    isShared
      ? `The folder ${quoted(folder)} holds all the files, so it gave no column. To keep it, name it in a schema.`
      : [],
  );
  return { ...inferred, members: [...members, ...added], notes: [...(inferred.notes ?? []), ...notes] };
}

/** Adds the columns of `key=value` folders to the files' rows, except for columns that the files hold themselves. */
export function withFolderColumns(own: Relation, keys: Keys, schema: Schema): Relation {
  const targets = own.fields.map(({ name }) => matchField(schema, name));
  // Where rows can leave columns out, as in JSON, the folder gives its value to each row that leaves the column out.
  const held = new Set(own.given ? [] : targets);
  const columns = keys.map((ofFile) => folderColumns(own.name, ofFile, schema, held));
  if (columns[0]!.size === 0) return own;
  const added = [...columns[0]!.keys()].filter((field) => !targets.includes(field));
  const fields = [...own.fields, ...added.map(({ name }) => newField(name, { kind: "string" }))];
  // These columns are only placeholders, since `read` gives each folder's value as a constant.
  const places = sqlNames(fields)
    .slice(own.fields.length)
    .map((name) => `CAST(NULL AS VARCHAR) AS ${name}`);
  const readOwn: NonNullable<Relation["read"]> =
    own.read ?? ((sql, target, at, index) => conformValue(sql, fields[index]!.type, target, at));
  const keysAt = (index: number): FolderKey[] | undefined => {
    const field = targets[index] ?? added[index - targets.length]!;
    return columns[0]!.has(field) ? columns.map((ofFile) => ofFile.get(field)!) : undefined;
  };
  return {
    ...own,
    sql: `SELECT ${["*", ...places].join(", ")} FROM (${own.sql})`,
    fields,
    given: (index) => (keysAt(index) ? "true" : (own.given?.(index) ?? "true")),
    read(sql, target, at, index) {
      const ofFiles = keysAt(index);
      if (!ofFiles) return readOwn(sql, target, at, index);
      const value = valueOf(ofFiles, target, at, own.locator!);
      if (index >= targets.length) return value;
      return `CASE WHEN ${own.given!(index)} THEN ${readOwn(sql, target, at, index)} ELSE ${value} END`;
    },
  };
}

/** SQL for the value of a row's folder as the field holds it. If it does not fit, the first row that needs it fails. */
function valueOf(keys: readonly FolderKey[], field: Field, at: ValuePlace, fingerprint: string): string {
  const { type } = field;
  const constants = keys.map((key) => {
    const value = folderDatum(key, type);
    if (value === undefined) return { sql: complain(at, textLiteral(folderMisfit(key, type))), fails: true };
    return value === null ? { sql: noValue(field, at), fails: field.required } : { sql: literal(type, value) };
  });
  if (keys.every(({ folder }) => folder === keys[0]!.folder)) return cast(constants[0]!.sql, type);
  const file = memberIndex(fingerprint);
  const values = `[${constants.map(({ sql, fails }) => cast(fails ? "NULL" : sql, type)).join(", ")}][${file} + 1]`;
  const faults = constants.flatMap(({ sql, fails }, index) => (fails ? `WHEN ${index} THEN ${sql}` : []));
  return faults.length > 0 ? `CASE ${file} ${faults.join(" ")} ELSE ${values} END` : values;
}

/**
 * A folder's value is often a code, so it is a number only if formatting the number gives the same text: not `007` or
 * `1.10`.
 */
export function inferredTypeOf(text: string | null): InferredType {
  if (!text) return { kinds: [] };
  const [whole = "", fraction = ""] = text.replace(/^-/, "").split(".");
  return { kinds: [kindOf(text)], digits: [whole.length, fraction.length] };
}

function kindOf(text: string): Kind {
  const long = parseValue({ kind: "long" }, text);
  if (long !== undefined && formatValue({ kind: "long" }, long) === text)
    return Number.isSafeInteger(Number(long)) ? "integer" : "long";
  if (/^-?\d+\.\d+$/.test(text) && [String(Number(text)), Number(text).toFixed(1)].includes(text)) return "double";
  const kinds = ["boolean", "date", "timestamp", "timestamptz"] as const;
  return kinds.find((kind) => parseValue({ kind }, text) !== undefined) ?? "text";
}
