// Loads and commits the metadata of tables in a SQL catalog. Varve writes the metadata file, and the database swaps the
// pointer to it.
//
// Invariant: a metadata file is durable before a pointer names it, and is deleted only when no pointer ever can.
//
// Races: the answer to a swap can be lost. The swap names its base, so it cannot be applied after any other commit, and
// the commit loop settles it as it does for a table without a catalog. Cleanup can delete a metadata file after its
// pointer was read, so a missing file is damage only if the pointer still names it.
//
// Specification: "Metastore Tables".

import { CorruptTableError, type UnsupportedError } from "../../../util/errors.js";
import { warnOf } from "../../../util/events/warnings.js";
import { asCleanup } from "../../../storage/cancellation.js";
import { InDoubtError } from "../../../storage/database/database.js";
import { shown } from "../../catalog-errors.js";
import { RelocatedError, type Name } from "../../catalog.js";
import type { FormatContext } from "../../format.js";
import { applyUpdates, checkRequirements } from "../metadata/updates.js";
import type {
  CommitOutcome,
  Edit,
  MetadataVersion,
  MultiCommitOutcome,
  MultiTableOperations,
  TableEdit,
  TableOperations,
} from "../operations/table-operations.js";
import { MissingFileError } from "../util/errors.js";
import type { CatalogRows, Entry } from "./catalog-rows.js";
import {
  deleteDroppedFromLog,
  forkError,
  markTakenOver,
  readVersion,
  rootOf,
  writeVersion,
  type PointedVersion,
} from "./metadata-files.js";

/** What a table needs of the database. */
export type Pointers = Pick<CatalogRows, "entries" | "swap"> & Partial<Pick<CatalogRows, "filesIn">>;

type Context = Pick<FormatContext, "store" | "environment" | "emit">;

/** A new table has no base. */
interface Part {
  readonly operations: SqlTableOperations;
  readonly base: MetadataVersion | undefined;
  readonly edit: Edit | undefined;
}

/** Loads and commits any number of one catalog's tables in one step. */
export class SqlTables implements MultiTableOperations<SqlTableOperations> {
  readonly #pointers: Pointers;

  constructor(pointers: Pointers) {
    this.#pointers = pointers;
  }

  canCommit(): Promise<boolean> {
    return Promise.resolve(true);
  }

  async filesIn(folder: string): Promise<string[]> {
    return (await this.#pointers.filesIn?.(folder)) ?? [];
  }

  load(tables: readonly SqlTableOperations[]): Promise<(PointedVersion | undefined)[]> {
    const names = tables.map(({ name }) => name);
    return this.follow(names, (pointer, index) => tables[index]!.versionAt(pointer));
  }

  /** Reads the pointers of these tables at one moment, and then the files that they name. */
  async follow(
    names: readonly Name[],
    read: (pointer: string, index: number) => Promise<PointedVersion | undefined>,
  ): Promise<(PointedVersion | undefined)[]> {
    for (let missing: string | undefined; ;) {
      const pointers = (await this.#pointers.entries(names)).map(pointerOf);
      if (missing !== undefined && pointers.includes(missing)) throw new MissingFileError(missing);
      const versions = await Promise.all(pointers.map(async (it, index) => (it ? read(it, index) : undefined)));
      missing = pointers.find((pointer, index) => pointer && !versions[index]);
      if (missing === undefined) return versions;
    }
  }

  commit(tables: readonly TableEdit<SqlTableOperations>[]): Promise<MultiCommitOutcome> {
    return this.publish(tables);
  }

  /** As `commit`, and also for a new table. */
  async publish(tables: readonly Part[]): Promise<MultiCommitOutcome> {
    const versions: PointedVersion[] = [];
    const discard = async (): Promise<void> => {
      for (const [index, version] of versions.entries()) {
        if (tables[index]!.edit) await asCleanup(() => tables[index]!.operations.discard(version));
      }
    };
    try {
      for (const { operations, base, edit } of tables) {
        versions.push(edit ? await operations.write(base, edit) : (base as PointedVersion));
      }
      const swaps = tables.map(({ operations: { name }, base }, index) => {
        return { name, from: (base as PointedVersion | undefined)?.pointer, to: versions[index]!.pointer };
      });
      if (!(await this.#pointers.swap(swaps))) return await discard().then(() => ({ outcome: "lost" }) as const);
    } catch (cause) {
      if (cause instanceof InDoubtError) return { outcome: "unknown", cause };
      await discard();
      throw cause;
    }
    for (const [index, { operations, base, edit }] of tables.entries()) {
      if (edit) await operations.advance(base, versions[index]!);
    }
    return { outcome: "committed", versions };
  }
}

/** A table whose current version is the one that its row in a SQL catalog points to. */
export class SqlTableOperations implements TableOperations {
  readonly hasExternalPointer = true;
  readonly multiTable: SqlTables;
  readonly name: Name;
  readonly #root: string;
  readonly #context: Context;
  #known: PointedVersion | undefined;
  #fork: UnsupportedError | undefined;

  constructor(tables: SqlTables, name: Name, root: string, context: Context, known?: PointedVersion) {
    this.multiTable = tables;
    this.name = name;
    this.#root = root;
    this.#context = context;
    this.#known = known;
  }

  async load(): Promise<MetadataVersion | undefined> {
    return (await this.multiTable.load([this]))[0];
  }

  catalogFiles(): Promise<string[]> {
    return this.multiTable.filesIn(this.#root);
  }

  checkWritable(): void {
    if (this.#fork) throw this.#fork;
  }

  async commit(base: MetadataVersion | undefined, edit: Edit): Promise<CommitOutcome> {
    const result = await this.multiTable.publish([{ operations: this, base, edit }]);
    return result.outcome === "committed" ? { outcome: "committed", version: result.versions[0]! } : result;
  }

  /** Undefined if the file is missing. */
  async versionAt(pointer: string): Promise<PointedVersion | undefined> {
    const { store } = this.#context;
    const known = this.#known;
    const version = known?.pointer === pointer ? known : await readVersion(store, pointer, known?.metadata);
    if (!version) return undefined;
    if (rootOf(version) !== this.#root) throw new RelocatedError(version.metadata.location);
    this.#fork = await forkError(store, version);
    // A concurrent load may have read the same file.
    return this.#known?.pointer === pointer ? this.#known : (this.#known = version);
  }

  /** Writes the metadata file of an edit. Nothing points to it yet. */
  async write(base: MetadataVersion | undefined, edit: Edit): Promise<PointedVersion> {
    const { store, environment } = this.#context;
    checkRequirements(edit.requirements, base?.metadata);
    this.checkWritable();
    const metadata = applyUpdates(base?.metadata, edit.updates, edit.timestamp);
    return writeVersion(store, base as PointedVersion | undefined, metadata, environment.uuid());
  }

  /** For a file that `write` made, whose swap certainly failed. */
  async discard({ location }: PointedVersion): Promise<void> {
    await this.#context.store.delete(location).catch(this.#warn);
  }

  /** For a file that `write` made, whose swap succeeded. It never throws. */
  async advance(base: MetadataVersion | undefined, version: PointedVersion): Promise<void> {
    this.#known = version;
    if (!base) return;
    const { store, emit } = this.#context;
    await markTakenOver(store, base, version).catch(warnOf(emit, "HINT_NOT_WRITTEN", this.#root));
    await deleteDroppedFromLog(store, base, version).catch(this.#warn);
  }

  readonly #warn = (error: unknown): undefined =>
    warnOf(this.#context.emit, "OLD_METADATA_NOT_DELETED", this.#root)(error);
}

function pointerOf(entry: Entry | undefined): string | undefined {
  if (!entry?.isTable) return undefined;
  if (entry.pointer) return entry.pointer;
  throw new CorruptTableError(`The catalog's row for ${shown(entry.name)} names no metadata file.`);
}
