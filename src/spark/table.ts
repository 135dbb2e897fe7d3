import { inDialect } from "../table/shared/dialect.js";
import type { Operation } from "../model/table/change.js";
import { checkKeys } from "../util/known-keys.js";
import { runCall, withTableName } from "../table/shared/context.js";
import { MERGE_KEYS } from "../table/statements/merge/options.js";
import { reportOptimize, type OptimizeOptions, type OptimizeResult } from "../table/maintenance/optimize.js";
import { COMMIT_KEYS, type CommitOptions, type WriteResult } from "../table/shared/options.js";
import { Table } from "../table/table.js";
import { SparkWrite } from "./writes/commit.js";
import type { TablePlace } from "./dialects/dialect.js";
import { append, overwrite } from "./writes/insert.js";
import { merge } from "./writes/merge.js";
import { isFiles, SparkQuerySource } from "./sources/query-source.js";
import { deleteRows, optimize, update } from "./writes/rewrite.js";
import type { SparkServer } from "./connect/server.js";
import { refuse } from "./translate/text.js";
import { Terms } from "./translate/terms.js";
import type { AnyVersion } from "../table/shared/version.js";

type Arguments<Name extends "append" | "overwrite" | "update" | "delete" | "merge"> = Parameters<Table[Name]>;

/** The options that are refused on Spark, which commits by its own rules. */
const LOCAL_OPTIONS = ["txn", "isolation", "retry", "userMetadata", "mergeSchema", "rescue", "onBadRow", "dynamic"];

/** A handle whose heavy writes run on Spark. What is not overridden here is local, as on any handle. */
export class SparkTable extends Table {
  readonly #server: SparkServer;
  readonly #place: TablePlace;

  constructor(table: Table, server: SparkServer, branch = table.context.branch) {
    super(table.context, table.opened);
    this.#server = server;
    this.#place = { context: table.context, branch, sparkCatalog: server.catalog };
  }

  /** Rows that the program holds are written from here, which is quicker than sending them. */
  override append(...[source, options = {}]: Arguments<"append">): Promise<WriteResult> {
    if (!isFiles(source) && !(source instanceof SparkQuerySource)) return super.append(source, options);
    return this.#write("append", options, ["mergeSchema", "rescue", "onBadRow"], (write) => append(write, source));
  }

  override overwrite(...[source, options = {}]: Arguments<"overwrite">): Promise<WriteResult> {
    const run = (write: SparkWrite): Promise<WriteResult> =>
      overwrite(write, source, inDialect(options, this.context).where);
    return this.#write("overwrite", options, ["where", "dialect", "dynamic", "mergeSchema", "rescue", "onBadRow"], run);
  }

  override update(...[options]: Arguments<"update">): Promise<WriteResult> {
    return this.#write("update", options, ["set", "where", "dialect"], (write) => {
      const { set, where } = inDialect(options, this.context);
      return update(write, set, where);
    });
  }

  override delete(...[options]: Arguments<"delete">): Promise<WriteResult> {
    // Without a filter, the local handle throws its usual error.
    if (options?.where === undefined) return super.delete(options);
    return this.#write("delete", options, ["where", "dialect"], (write) =>
      deleteRows(write, inDialect(options, this.context).where),
    );
  }

  override merge(...[source, options = {}]: Arguments<"merge">): Promise<WriteResult> {
    return this.#write("merge", options, MERGE_KEYS, (write) => merge(write, source, inDialect(options, this.context)));
  }

  override optimize(options: OptimizeOptions = {}): Promise<OptimizeResult> {
    const keys = ["where", "dialect", "sortBy", "zOrderBy", "full", "targetFileSize"];
    return this.#write("optimize", options, keys, (write) =>
      reportOptimize(this.context, options, () => optimize(write, inDialect(options, this.context))),
    );
  }

  override transaction(): Promise<never> {
    return withTableName(this.location, () => refuse("A transaction"));
  }

  override branch(name: string): Table {
    return new SparkTable(super.branch(name), this.#server, name);
  }

  #write<T>(
    operation: Operation,
    options: CommitOptions<AnyVersion>,
    ownKeys: readonly string[],
    run: (write: SparkWrite) => Promise<T>,
  ): Promise<T> {
    return runCall(this.location, options, async () => {
      checkKeys(options, [...ownKeys, ...COMMIT_KEYS], operation);
      for (const [key, value] of Object.entries(options))
        if (LOCAL_OPTIONS.includes(key) && value !== undefined && value !== false) refuse(`The option ${key}`);
      return this.#server.run(options.signal, (job) =>
        job.engine.withSession(job.signal, async (session) => {
          const base = await this.context.format.load();
          return run(new SparkWrite(job, new Terms(session), this.#place, base, operation, options));
        }),
      );
    });
  }
}
