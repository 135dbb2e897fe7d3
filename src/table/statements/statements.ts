import { inDialect, type DialectOptions } from "../shared/dialect.js";
import type { QuerySource } from "../../engine/sources/query-source.js";
import type { RowSource } from "../../engine/sources/source.js";
import type { Operation } from "../../model/table/change.js";
import { InputError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import type { AlterChanges } from "./alter/alter-changes.js";
import { append, APPEND_KEYS, isSmallAppend, type AppendOptions } from "./append.js";
import { withTableName } from "../shared/context.js";
import { deleteRows } from "./delete.js";
import { MERGE_KEYS, type MergeOptions } from "./merge/options.js";
import type { Source, StatementResult, Where, WorkOptions } from "../shared/options.js";
import { overwrite, OVERWRITE_KEYS, type OverwriteOptions } from "./overwrite.js";
import type { StatementRun } from "../run/statement-run.js";
import { cancellable } from "../../storage/cancellation.js";
import type { Assignments } from "./update.js";
import type { CheckedMerge, CheckedRows, Infers } from "../shared/row-checks.js";

/** Which rows to change, and how. */
export interface UpdateOptions<Input> extends DialectOptions {
  /** For each column, a value, or an expression over the old row made with `sql`. */
  readonly set: Assignments<Input>;
  /** The condition that a row must match to be updated. By default every row is updated. */
  readonly where?: Where;
}

/** Which rows to delete. */
export interface DeleteOptions extends DialectOptions {
  /** The condition that a row must match to be deleted. To delete every row, pass `"true"`. */
  readonly where: Where;
}

/** A statement that can be run, and run again. */
export interface Runnable {
  readonly operation: Operation;
  /** The caller's rows, if it takes any. */
  readonly source: unknown;
  /** It reads no rows of the table, and a run of it can be thrown away without the caller noticing. */
  readonly mayStartEarly?: boolean;
  run(run: StatementRun, rows: RowSource): Promise<StatementResult>;
}

/** The statements that change a table. On a table each is one commit; in a transaction they share one. */
export abstract class Statements<Input, Options extends WorkOptions, Result> {
  readonly #location: string;
  readonly #keys: readonly string[];

  /** @internal */
  constructor(location: string, optionKeys: readonly string[]) {
    this.#location = location;
    this.#keys = optionKeys;
  }

  /** @internal */
  protected abstract execute(statement: Runnable, options: Options): Promise<Result>;

  /** @internal Sees the promise of each statement, and gives the one that the caller gets. */
  protected track(result: Promise<Result>): Promise<Result> {
    return result;
  }

  /** @internal The signal that stops a call, given the call's own. */
  protected signalFor(own: AbortSignal | undefined): AbortSignal | undefined {
    return own;
  }

  /** Adds rows. */
  append<Given = unknown, Asked = unknown>(
    source: CheckedRows<Given, Input, Asked>,
    options?: (AppendOptions & Options) | Infers<Asked>,
  ): Promise<Result>;
  /** @internal SQL also writes the rows of a query. */
  append(source: Source<Input> | QuerySource, options?: AppendOptions & Options): Promise<Result>;
  append(source: unknown, options?: AppendOptions & Options): Promise<Result> {
    const run: Runnable["run"] = (statement, rows) => append(statement, rows, options);
    const mayStartEarly = isSmallAppend(source, options);
    return this.#submit({ operation: "append", source, run, mayStartEarly }, options, APPEND_KEYS);
  }

  /** Replaces all rows, or those that match `where`. */
  overwrite<Given = unknown, Asked = unknown>(
    source: CheckedRows<Given, Input, Asked>,
    options?: (OverwriteOptions & Options) | Infers<Asked>,
  ): Promise<Result>;
  /** @internal SQL also writes the rows of a query. */
  overwrite(source: Source<Input> | QuerySource, options?: OverwriteOptions & Options): Promise<Result>;
  overwrite(source: unknown, options?: OverwriteOptions & Options): Promise<Result> {
    const run: Runnable["run"] = (statement, rows) => overwrite(statement, rows, inDialect(options, statement.context));
    return this.#submit({ operation: "overwrite", source, run }, options, OVERWRITE_KEYS);
  }

  /** Changes the matching rows. Only the files that hold one are touched. */
  update(options: UpdateOptions<Input> & Options): Promise<Result> {
    const run: Runnable["run"] = async (statement) => {
      const { update } = await import("./update.js");
      const given = inDialect(options, statement.context);
      return update(statement, given?.set, given?.where);
    };
    return this.#submit({ operation: "update", source: NO_SOURCE, run }, options, ["set", "where", "dialect"]);
  }

  /** Deletes the matching rows. Only the files that hold one are touched. */
  delete(options: DeleteOptions & Options): Promise<Result> {
    const run: Runnable["run"] = (statement) => {
      if (options?.where !== undefined) return deleteRows(statement, inDialect(options, statement.context).where);
      throw new InputError('A delete needs a filter. To delete every row, say where: "true".');
    };
    return this.#submit({ operation: "delete", source: NO_SOURCE, run }, options, ["where", "dialect"]);
  }

  /** Updates, inserts and deletes by comparing a source with the table. With no clauses it is an upsert by key. */
  merge<Given = unknown, const Asked = unknown>(
    source: CheckedMerge<Given, Input, Asked>,
    options?: (MergeOptions<Input> & Options) | Infers<Asked>,
  ): Promise<Result>;
  /** @internal SQL also writes the rows of a query. */
  merge(
    source: Source<Partial<Input> & Record<string, unknown>> | QuerySource,
    options?: MergeOptions<Input> & Options,
  ): Promise<Result>;
  merge(source: unknown, options?: MergeOptions<Input> & Options): Promise<Result> {
    const run: Runnable["run"] = async (statement, rows) =>
      (await import("./merge/merge.js")).merge(statement, rows, inDialect(options ?? {}, statement.context));
    return this.#submit({ operation: "merge", source, run }, options, MERGE_KEYS);
  }

  /** Changes columns, partitioning, constraints or properties. No data file is rewritten. */
  alter(changes: AlterChanges, options?: Options): Promise<Result> {
    const run: Runnable["run"] = async (statement) => (await import("./alter/alter.js")).alter(statement, changes);
    return this.#submit({ operation: "alter", source: NO_SOURCE, run }, options, []);
  }

  #submit(statement: Runnable, options: Options = {} as Options, ownKeys: readonly string[]): Promise<Result> {
    const result = withTableName(this.#location, () => {
      checkKeys(options, [...ownKeys, ...this.#keys], statement.operation);
      const signal = this.signalFor(options.signal);
      return cancellable(signal, () => this.execute(statement, { ...options, signal }));
    });
    return this.track(result);
  }
}

export const NO_SOURCE: readonly never[] = [];
