import { unlessCorrupt } from "../../formats/check.js";
import type { FormatName } from "../../formats/format.js";
import { PROVIDERS } from "../../formats/providers.js";
import type { TableSnapshot } from "../../formats/snapshot.js";
import { liveRowCount, sizeOf } from "../../model/table/data-file.js";
import { formatOrganization, type OrganizationOptions } from "../../model/table/organization.js";
import { formatPartitioning } from "../../model/table/partitioning.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { formatFieldType, type Schema } from "../../model/types/types.js";
import { runCall, type TableContext } from "../shared/context.js";
import type { SignalOptions } from "../shared/options.js";
import { Scan, viewOf, type ScanOptions } from "./scan.js";
import { toTableFile, type TableFile } from "./table-files.js";
import { describeDue, upkeepOf, metadataSize, type Upkeep } from "../due/describe-due.js";
import type { DueTask } from "../due/due-task.js";
import { formatDeclaration, formatFill } from "../../model/schema/column-clauses.js";
import { dottedName, walkFields } from "../../model/types/schema.js";

/** A table's columns and settings at one version. `clusterBy`, `sortBy` and `identifierFields` are absent unless it has some. */
export interface Configuration extends OrganizationOptions {
  /** Delta's reader and writer versions, or Iceberg's format version. */
  readonly protocol: string;
  /** The table features that the protocol lists. */
  readonly features: readonly string[];
  /** Each column's type, spelled as `createTable` takes it. */
  readonly schema: Readonly<Record<string, string>>;
  /**
   * The full declarations, by dotted path, of the columns that `schema` describes only in part: `char` and `varchar`
   * columns, and those with a default or generated values. They are spelled as `createTable` takes them. Absent if
   * there are none.
   */
  readonly declarations?: Readonly<Record<string, string>>;
  readonly comment?: string;
  /** The comment of each column that has one, by dotted path. Absent if there are none. */
  readonly columnComments?: Readonly<Record<string, string>>;
  readonly partitionBy: readonly string[];
  readonly properties: Readonly<Record<string, string>>;
}

/** A table's configuration, size and due maintenance, at one version. */
export interface Description extends Configuration {
  /**
   * Delta's table id or Iceberg's table UUID. It stays the same when the table is moved or renamed, and a new table in
   * the same place gets a different one. Only a table in Iceberg's format version 1 can lack an id.
   */
  readonly id?: string;
  readonly location: string;
  readonly format: FormatName;
  readonly version: number;
  readonly snapshotId?: bigint;
  readonly timestamp: Date;
  /** The number of live data files. */
  readonly files: number;
  /** The total size of the live data files. */
  readonly bytes: number;
  /** The number of rows. Absent when the metadata alone cannot tell, in which case `scan().count()` can. */
  readonly rows?: number;
  /** The oldest version that neither `expire` nor `vacuum` has affected. */
  readonly oldestVersion: number;
  /**
   * The number of files that are now in the table's metadata folder. Absent, as is their size, if that folder cannot be
   * listed.
   */
  readonly metadataFiles?: number;
  readonly metadataBytes?: number;
  /**
   * The tasks that `maintain` would do. Compaction is judged by the files of this version, and the other tasks by the
   * table as it is now.
   */
  readonly due: readonly DueTask[];
  /** What a plain `optimize`, `expire` or `vacuum` would do now. To see what `maintain` would do, use `due`. */
  readonly upkeep: readonly Upkeep[];
}

/** One version of a table. It never changes, and neither waits for writers nor blocks them. */
export class Snapshot<Row = Record<string, unknown>> {
  /** Delta's log number, from 0, or Iceberg's sequence number, from 1 (0 before the first snapshot). */
  readonly version: number;
  /** The snapshot's id. Only Iceberg tables have one. */
  readonly snapshotId: bigint | undefined;
  /** When it was committed. */
  readonly timestamp: Date;
  /** Each column's type, spelled as `createTable` takes it. */
  readonly schema: Readonly<Record<string, string>>;
  readonly #context: TableContext;
  readonly #state: TableSnapshot;

  /** @internal */
  constructor(context: TableContext, state: TableSnapshot) {
    this.version = state.version;
    this.snapshotId = state.snapshotId;
    this.timestamp = new Date(state.timestamp);
    this.schema = Object.fromEntries(state.configuration.schema.map((field) => [field.name, formatFieldType(field)]));
    this.#context = context;
    this.#state = state;
  }

  /** @internal */
  get fields(): Schema {
    return this.#state.configuration.schema;
  }

  /**
   * The columns and settings of this version, which take no request to read. Iceberg keeps a schema for each snapshot,
   * but only the current value of the other settings.
   */
  get configuration(): Configuration {
    const { configuration, protocol } = this.#state;
    return {
      protocol: protocol.version,
      features: protocol.features,
      schema: this.schema,
      ...describeColumns(configuration.schema),
      ...(configuration.comment !== undefined && { comment: configuration.comment }),
      partitionBy: formatPartitioning(configuration.spec.fields, configuration.schema),
      ...formatOrganization({ ...configuration, clusterBy: this.#state.clusterBy?.() }, configuration.schema),
      properties: { ...configuration.properties },
    };
  }

  /** The data files of this version, from its metadata alone. */
  files(options: SignalOptions = {}): Promise<TableFile[]> {
    return runCall(this.#context.format.root, options, async () => {
      this.#context.runtime.lifetime.checkOpen();
      return (await this.#state.files(ALL_ROWS)).files.map(toTableFile);
    });
  }

  /** Reads this version. */
  scan<Column extends keyof Row & string = keyof Row & string>(
    options: ScanOptions<Column> = {},
  ): Scan<Pick<Row, Column>> {
    return new Scan(this.#context, () => Promise.resolve(viewOf(this.#state)), options);
  }

  /**
   * The last version that an application committed with `txn`, if any. Iceberg stores this for the whole table, and not
   * for each snapshot. So an old Iceberg snapshot gives the version that the table had when the snapshot was loaded.
   */
  appVersion(appId: string, options: SignalOptions | undefined): Promise<number | undefined>;
  /** The last version that an application committed with `txn`, if any. */
  appVersion(appId: string): Promise<number | undefined>;
  appVersion(appId: string, options?: SignalOptions): Promise<number | undefined> {
    return runCall(this.#context.format.root, options, () => this.#state.appVersion(appId));
  }

  /** The configuration and size of the table at this version, from its metadata alone. */
  describe(options: SignalOptions | undefined): Promise<Description>;
  /** The configuration and size of the table at this version, from its metadata alone. */
  describe(): Promise<Description>;
  describe(options?: SignalOptions): Promise<Description> {
    const { format } = this.#context;
    const { tableId } = this.#state;
    return runCall(format.root, options, async () => {
      const { protocol, features, ...settings } = this.configuration;
      const { files } = await this.#state.files(ALL_ROWS);
      const rows = files.reduce((sum, file) => sum + liveRowCount(file), 0);
      // A sound version can be described even when the newest is damaged.
      const newest = await unlessCorrupt(
        () => format.load(),
        () => undefined,
      );
      const checker = await PROVIDERS[format.name].checker();
      const retention = await checker.retention(newest ?? this.#state, this.#context);
      const due = await describeDue(this.#context, newest ?? this.#state, files);
      return {
        ...(tableId !== undefined && { id: tableId }),
        location: format.root,
        format: format.name,
        protocol,
        features,
        version: this.version,
        ...(this.snapshotId !== undefined && { snapshotId: this.snapshotId }),
        timestamp: this.timestamp,
        ...settings,
        files: files.length,
        bytes: sizeOf(files),
        ...(!Number.isNaN(rows) && { rows }),
        oldestVersion: retention.oldestVersion,
        ...(await metadataSize(this.#context)),
        due,
        upkeep: upkeepOf(due, retention),
      };
    });
  }
}

function describeColumns(schema: Schema): Pick<Description, "declarations" | "columnComments"> {
  const [declarations, comments]: [[string, string][], [string, string][]] = [[], []];
  for (const { field, path } of walkFields(schema)) {
    const declaration = path.length === 1 || formatFill(field) ? formatDeclaration(field) : undefined;
    if (declaration && declaration !== formatFieldType(field)) declarations.push([dottedName(path), declaration]);
    if (field.doc) comments.push([dottedName(path), field.doc]);
  }
  return {
    ...(declarations.length > 0 && { declarations: Object.fromEntries(declarations) }),
    ...(comments.length > 0 && { columnComments: Object.fromEntries(comments) }),
  };
}
