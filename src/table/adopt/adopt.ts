// Adoption makes a table of a folder of Parquet files, in one commit that copies nothing.
//
// Invariant: every engine reads from the table the rows that a load of the folder would give, or nothing is written.
// The folder becomes the table's, and vacuum deletes what a table does not list. So every visible file must be adopted.
//
// Race: another writer creates a table in the folder. The commit then loses, and the adoption is refused.

import type { SchemaSpec } from "../../model/schema/schema-spec.js";
import { formatFieldType } from "../../model/types/types.js";
import { resolveLocation } from "../../storage/resolve-location.js";
import { InputError, UnsupportedError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { findOrPlace, TABLE_KEYS } from "../locate/locate.js";
import { headOrElse, type TableDefinition } from "../locate/new-table.js";
import { commitWork } from "../run/commit-work.js";
import { StatementRun } from "../run/statement-run.js";
import { runCall } from "../shared/context.js";
import {
  WORK_KEYS,
  type CommitOptions,
  type TableOptions,
  type WorkOptions,
  type WriteResult,
} from "../shared/options.js";
import type { Plan } from "./plan.js";

/** The options of `adoptTable`, which describe the table to make from the folder. */
export interface AdoptOptions
  extends
    Pick<TableDefinition, "format" | "properties" | "mergeOnRead" | "comment">,
    Pick<CommitOptions, "userMetadata">,
    Omit<TableOptions, "catalog">,
    WorkOptions {
  /**
   * The types of the partition columns that `key=value` folders name. By default they are inferred from the values, as
   * in a load.
   */
  readonly partitionSchema?: SchemaSpec | string;
}

/** What `adoptTable` did, and the table that it made. */
export interface AdoptResult extends WriteResult {
  readonly location: string;
  /** Each column's type, as a schema spells it. */
  readonly schema: Readonly<Record<string, string>>;
  readonly partitionBy: readonly string[];
  /** Sentences about what Varve chose for the table. */
  readonly notes: readonly string[];
}

const KEYS = ["format", "partitionSchema", "properties", "mergeOnRead", "comment", "userMetadata"];

/**
 * Turns a folder of Parquet files into a table, in place. No file is changed or copied.
 *
 * The table has every column of any file. It leaves out the statistics that Parquet does not guarantee, such as most
 * bounds of floats, so scans may skip fewer files until `optimize` has rewritten them.
 */
export async function adoptTable(folder: string | URL, options: AdoptOptions = {}): Promise<AdoptResult> {
  const root = resolveLocation(folder);
  return runCall(root, options, async () => {
    checkKeys(options, [...KEYS, ...WORK_KEYS, ...TABLE_KEYS], "adoptTable");
    if ((options as TableOptions).catalog !== undefined)
      throw new UnsupportedError("A folder is adopted without a catalog. Adopt it as Iceberg, and then register it.");
    const context = await findOrPlace(root, options.format, options);
    const [{ planAdoption }, { recordFiles }] = await Promise.all([import("./plan.js"), import("./record-files.js")]);
    let plan: Plan | undefined;
    const { value, result } = await commitWork(
      context,
      options,
      (transaction) => {
        if (transaction.base.version >= 0) throw new InputError("A table is already here.", { code: "TABLE_EXISTS" });
        recordFiles(new StatementRun(context, transaction, "append", options), plan!.files, plan!.rules);
        return Promise.resolve(transaction.state.configuration);
      },
      () => headOrElse(context, async () => (plan ??= await planAdoption(context, options)).draft),
    );
    const schema = Object.fromEntries(value!.schema.map((field) => [field.name, formatFieldType(field)]));
    const partitionBy = value!.spec.fields.map(({ name }) => name);
    return { ...result, location: root, schema, partitionBy, notes: plan!.notes };
  });
}
