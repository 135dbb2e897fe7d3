import { checkKeys } from "../../../util/known-keys.js";
import type { FillChanges, SchemaChanges } from "../../../model/schema/alter-schema.js";
import type { OrganizationOptions } from "../../../model/table/organization.js";
import { InputError } from "../../../util/errors.js";

/**
 * Changes to a table's definition. They apply in this order: properties and upgrades, dropped constraints, columns, and
 * then the rest.
 */
export interface AlterChanges extends SchemaChanges, FillChanges, OrganizationOptions {
  /** Table properties to set, under the format's own names. */
  readonly setProperties?: Readonly<Record<string, string | number | boolean>>;
  /** The names of table properties to remove. */
  readonly unsetProperties?: readonly string[];
  /** The table's comment. Null removes it. */
  readonly comment?: string | null;
  /**
   * Raises Iceberg's format version, or turns on Delta table features. Engines that do not support them can then no
   * longer use the table.
   */
  readonly upgrade?: { readonly formatVersion?: number; readonly features?: readonly string[] };
  /**
   * The names of identity columns to synchronise. Each column's next value is moved past any that another engine has
   * inserted explicitly.
   */
  readonly syncIdentity?: readonly string[];
  /** On Delta, the names of CHECK constraints to drop. */
  readonly dropConstraints?: readonly string[];
  /** On Iceberg, replaces the partitioning. It applies to new files, and existing files stay as they are. */
  readonly partitionBy?: readonly string[];
  /** On Delta, CHECK constraints to add, by name and in Spark's SQL. The existing rows must satisfy them. */
  readonly addConstraints?: Readonly<Record<string, string>>;
}

type Test = (value: unknown) => boolean;

const isText: Test = (value) => typeof value === "string";
const isTextOrNull: Test = (value) => value === null || isText(value);
const isTexts: Test = (value) => Array.isArray(value) && value.every(isText);
const isObject = (value: unknown): value is Record<string, unknown> =>
  Object.prototype.toString.call(value) === "[object Object]";
const objectOf =
  (test: (value: unknown, key: string) => boolean): Test =>
  (value) =>
    isObject(value) && Object.entries(value).every(([key, item]) => test(item, key));

const SHAPES: Readonly<Record<keyof AlterChanges, readonly [Test, example: string]>> = {
  setProperties: [objectOf((value) => ["string", "number", "boolean"].includes(typeof value)), '{ owner: "sales" }'],
  unsetProperties: [isTexts, '["owner"]'],
  comment: [isTextOrNull, '"One row for each order"'],
  upgrade: [
    objectOf(
      (value, key) =>
        value === undefined ||
        (key === "features" ? isTexts(value) : key === "formatVersion" && Number.isInteger(value)),
    ),
    '{ formatVersion: 3 } or { features: ["deletionVectors"] }',
  ],
  dropConstraints: [isTexts, '["positive"]'],
  dropColumns: [isTexts, '["note"]'],
  renameColumns: [objectOf(isText), '{ old: "new" }'],
  addColumns: [isObject, '{ note: "string" }'],
  widenColumns: [objectOf(isText), '{ id: "long" }'],
  makeOptional: [isTexts, '["note"]'],
  moveColumns: [
    objectOf((value) => value === "first" || (isObject(value) && isText(value.after))),
    '{ id: "first", note: { after: "id" } }',
  ],
  setComments: [objectOf(isTextOrNull), '{ amount: "In euros" }'],
  setDefaults: [objectOf(isTextOrNull), `{ status: "'new'", count: "0" }`],
  setGenerated: [objectOf(isTextOrNull), '{ total: "always as (price * count)" }'],
  syncIdentity: [isTexts, '["id"]'],
  partitionBy: [isTexts, '["day(placed_at)"]'],
  clusterBy: [isTexts, '["customer"]'],
  sortBy: [isTexts, '["day(placed_at)", "amount desc"]'],
  identifierFields: [isTexts, '["id"]'],
  addConstraints: [objectOf(isText), '{ positive: "amount > 0" }'],
};

export function checkChanges(changes: AlterChanges): void {
  checkKeys(changes, Object.keys(SHAPES), "alter");
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  if (given.length === 0) throw new InputError(`Give at least one change: ${Object.keys(SHAPES).join(", ")}.`);
  for (const [key, value] of given) {
    const [fits, example] = SHAPES[key as keyof AlterChanges];
    if (!fits(value)) throw new InputError(`${key} must look like ${example}.`);
  }
}
