import type { QuerySource } from "../../engine/sources/query-source.js";
import type { Transaction } from "../../transaction/transaction.js";
import type { WorkOptions } from "../../table/shared/options.js";
import type { AlterChanges } from "../../table/statements/alter/alter-changes.js";
import type { MergeOptions } from "../../table/statements/merge/options.js";
import type { OverwriteOptions } from "../../table/statements/overwrite.js";
import type { DeleteOptions, Statements, UpdateOptions } from "../../table/statements/statements.js";

/** The calls by which a SQL statement changes its table. A library transaction has them all. */
export interface Writes {
  /** The transaction that the writes are part of. Absent if an executor makes them. */
  readonly inner?: Transaction | undefined;
  readonly append: (source: QuerySource) => Promise<object>;
  readonly overwrite: (source: QuerySource, options: OverwriteOptions) => Promise<object>;
  readonly update: (options: UpdateOptions<Record<string, unknown>>) => Promise<object>;
  readonly delete: (options: DeleteOptions) => Promise<object>;
  readonly merge: (source: QuerySource, options: MergeOptions) => Promise<object>;
  readonly alter: (changes: AlterChanges) => Promise<object>;
}

/** A statement's writes, with its signal. On a table each is a commit of its own, and a statement makes only one. */
export function writesTo(
  handle: Statements<Record<string, unknown>, WorkOptions, object> & Pick<Writes, "inner">,
  work: WorkOptions,
): Writes {
  return {
    inner: handle.inner,
    append: (source) => handle.append(source, work),
    overwrite: (source, options) => handle.overwrite(source, { ...options, ...work }),
    update: (options) => handle.update({ ...options, ...work }),
    delete: (options) => handle.delete({ ...options, ...work }),
    merge: (source, options) => handle.merge(source, { ...options, ...work }),
    alter: (changes) => handle.alter(changes, work),
  };
}
