// Repair: after a conflict, work that is independent file by file does again only what the winners made stale.
//
// Invariant: the work runs again on the head in a new transaction, and lists its files there. It skips only files whose
// result it already has, and which hold the same rows as when that result was made. So it reads and commits what a run
// with no earlier results would, at every isolation level.
//
// Race: a winner can delete rows of a file that stays live, or remove a file that a later winner adds back. So a result
// is kept only if its files are on the head and no winner touched them.
//
// Specifications: Iceberg, "Commit Conflict Resolution and Retry" and "Row Lineage".

import type { Commit, TableFormat } from "../formats/format.js";
import type { TableSnapshot } from "../formats/snapshot.js";
import type { FileWithDeletes, RowCounts } from "../model/table/change.js";
import { byLocation, hasSameIds, sizeOf, type DataFile, type NewFile } from "../model/table/data-file.js";
import { sumBy } from "../util/collections.js";

/**
 * The result of the work on some files. It depends only on their rows and the table's definition, and it is kept or
 * redone as a whole.
 */
export interface Unit {
  /** The files that were read. Those in `removed` and `withDeletes` are among them. */
  readonly inputs: readonly DataFile[];
  readonly added?: readonly NewFile[];
  readonly removed?: readonly DataFile[];
  readonly withDeletes?: readonly FileWithDeletes[];
  readonly changeFiles?: readonly NewFile[];
  readonly rows?: Partial<RowCounts>;
}

/** Does the work for these files. `isContended` tells the files that a winner added or touched since the last run. */
export type Redo = (files: readonly DataFile[], isContended: (file: DataFile) => boolean) => Promise<readonly Unit[]>;

/** The rules are data so that the simulator can replace one and show that it is needed. */
export const REPAIR_RULES = {
  /** Whether a winner did more than change rows, in which case no earlier result can be kept. */
  forbidsRepair: ({ changesConfiguration, restores, appIds }: Commit, earlier: Results): boolean =>
    changesConfiguration || restores === true || appIds.some((id) => earlier.appIds.has(id)),

  isUnchanged: (read: DataFile, now: DataFile, winners: readonly Commit[]): boolean =>
    hasSameIds(read, now) && !winners.some((winner) => winner.touches(read)),

  /** The files that no kept unit covers: those of discarded units, and new ones. */
  remaining(files: readonly DataFile[], kept: readonly Unit[]): readonly DataFile[] {
    const covered = new Set(kept.flatMap(({ inputs }) => inputs.map((file) => file.location)));
    return files.filter((file) => !covered.has(file.location));
  },
};

/** Identifies a piece of work from one run to the next. */
export interface Work {
  /** Units are kept only for work with the same key. */
  readonly key: string;
  /** Whether the same rows always give the same units. It is asked only after a conflict. */
  isDeterministic(): Promise<boolean>;
}

/** The results that a run which lost a conflict passes to the next run. */
export interface Results {
  /** The version that the units' inputs were listed from. */
  readonly base: TableSnapshot;
  /** By the key of their work. */
  readonly units: ReadonlyMap<string, readonly Unit[]>;
  /** The applications whose version the run read or set. */
  readonly appIds: ReadonlySet<string>;
  /** The size of the files that the run could not skip. */
  readonly bytesRedone: number;
  /**
   * Whether each run, including the next, has less than half as much to do as the run before it. That cannot last for
   * many runs, so such a write needs no turn.
   */
  readonly isShrinking: boolean;
}

/** One run's use of the results of the run before it. */
export class Repair {
  readonly #format: Pick<TableFormat, "load" | "commitsBetween">;
  readonly #base: TableSnapshot;
  readonly #earlier: Results | undefined;
  readonly #rules: typeof REPAIR_RULES;
  readonly #done = new Map<Work, readonly Unit[]>();
  #winners: Promise<Commit[] | undefined> | undefined;
  #bytesRedone = 0;

  constructor(
    format: Pick<TableFormat, "load" | "commitsBetween">,
    base: TableSnapshot,
    earlier?: Results,
    rules = REPAIR_RULES,
  ) {
    this.#format = format;
    this.#base = base;
    this.#earlier = earlier;
    this.#rules = rules;
  }

  /**
   * The units for files that were listed from the base: those of the last run that still hold, and those that `redo`
   * makes of the other files. Only the sole statement of a transaction calls it, once for each key.
   */
  async unitsFor(files: readonly DataFile[], redo: Redo, work: Work): Promise<readonly Unit[]> {
    const earlier = this.#earlier?.units.get(work.key) ?? [];
    const unchanged = await this.#unchangedFiles(earlier, files);
    const kept = unchanged ? earlier.flatMap((unit) => restated(unit, unchanged) ?? []) : [];
    const remaining = this.#rules.remaining(files, kept);
    const units = kept.concat(await redo(remaining, (file) => unchanged?.has(file.location) === false));
    for (const file of remaining) this.#bytesRedone += file.size;
    this.#done.set(work, units);
    return units;
  }

  /** Undefined if the work must run again whole. */
  async results(appIds: ReadonlySet<string>): Promise<Results | undefined> {
    if (this.#done.size === 0) return undefined;
    for (const work of this.#done.keys()) if (!(await work.isDeterministic())) return undefined;
    const units = new Map(Array.from(this.#done, ([{ key }, made]) => [key, made]));
    const bytesRedone = this.#bytesRedone;
    const hasShrunk = !this.#earlier || bytesRedone < this.#earlier.bytesRedone / 2;
    const isShrinking = hasShrunk && (await this.#staleBytes([...units.values()].flat())) < bytesRedone / 2;
    return { base: this.#base, units, appIds, bytesRedone, isShrinking };
  }

  /** The size of the inputs of those units that the winners so far have made stale. */
  async #staleBytes(units: readonly Unit[]): Promise<number> {
    const winners = await this.#format.commitsBetween(this.#base, await this.#format.load());
    const isTouched = (file: DataFile): boolean => winners?.some((winner) => winner.touches(file)) ?? true;
    const stale = units.flatMap(({ inputs }) => (inputs.some(isTouched) ? inputs : []));
    return sizeOf(stale);
  }

  /** The files that are as the earlier units read them, by location. Undefined if none of those units can be kept. */
  async #unchangedFiles(
    units: readonly Unit[],
    files: readonly DataFile[],
  ): Promise<Map<string, DataFile> | undefined> {
    const earlier = this.#earlier;
    if (!earlier || units.length === 0) return undefined;
    const winners = await (this.#winners ??= this.#format.commitsBetween(earlier.base, this.#base));
    if (!winners || winners.some((winner) => this.#rules.forbidsRepair(winner, earlier))) return undefined;
    const read = byLocation(units.flatMap(({ inputs }) => inputs));
    const unchanged = files.filter((file) => {
      const before = read.get(file.location);
      return before !== undefined && this.#rules.isUnchanged(before, file, winners);
    });
    return byLocation(unchanged);
  }
}

/**
 * The unit with each file replaced by the head's object for it, because a format accepts only the objects that it
 * listed. Undefined if one of the files has changed.
 */
function restated(unit: Unit, unchanged: ReadonlyMap<string, DataFile>): Unit | undefined {
  if (!unit.inputs.every((file) => unchanged.has(file.location))) return undefined;
  const now = (file: DataFile): DataFile => unchanged.get(file.location)!;
  return {
    ...unit,
    inputs: unit.inputs.map(now),
    removed: unit.removed?.map(now),
    withDeletes: unit.withDeletes?.map((entry) => ({ ...entry, file: now(entry.file) })),
  };
}

/** All that the units did, as `Transaction.record` takes it. */
export function sumOf(units: readonly Unit[]): Required<Omit<Unit, "inputs">> & { readonly rows: RowCounts } {
  return {
    added: units.flatMap((unit) => unit.added ?? []),
    removed: units.flatMap((unit) => unit.removed ?? []),
    withDeletes: units.flatMap((unit) => unit.withDeletes ?? []),
    changeFiles: units.flatMap((unit) => unit.changeFiles ?? []),
    rows: totalRows(units),
  };
}

export function totalRows(parts: readonly { readonly rows?: Partial<RowCounts> }[]): RowCounts {
  const total = (kind: keyof RowCounts): number => sumBy(parts, ({ rows }) => rows?.[kind] ?? 0);
  return { inserted: total("inserted"), updated: total("updated"), deleted: total("deleted") };
}

/** The locations of the files that the units wrote. */
export function filesWritten(results: Results | undefined): string[] {
  const { added, changeFiles } = sumOf([...(results?.units.values() ?? [])].flat());
  return added.concat(changeFiles).map((file) => file.location);
}
