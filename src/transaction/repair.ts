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
import type { DataFile, NewFile } from "../model/table/data-file.js";

/** What some files came to. It depends on nothing but their rows and the table's definition, and is kept or redone whole. */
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
  keepsDefinition: (winners: readonly Commit[]): boolean => !winners.some((winner) => winner.changesConfiguration),

  /** The first commit after an upgrade to Iceberg v3 gives row ids to files that it does not touch. */
  isUnchanged: (read: DataFile, now: DataFile, winners: readonly Commit[]): boolean =>
    read.lineage?.firstRowId === now.lineage?.firstRowId &&
    read.lineage?.version === now.lineage?.version &&
    !winners.some((winner) => winner.touches(read)),

  /** The files that no kept unit covers: those of discarded units, and new ones. */
  remaining(files: readonly DataFile[], kept: readonly Unit[]): readonly DataFile[] {
    const covered = new Set(kept.flatMap(({ inputs }) => inputs.map((file) => file.location)));
    return files.filter((file) => !covered.has(file.location));
  },
};

/** The units of one run. */
export interface Results {
  /** The version that the units' inputs were listed from. */
  readonly base: TableSnapshot;
  readonly units: readonly Unit[];
  /** The size of the files that the run could not skip. */
  readonly bytesRedone: number;
  /** False once a run has redone more than half as much as the one before it, so it is true for few runs in a row. */
  readonly isShrinking: boolean;
}

/** One run's use of the results of the run before it. */
export class Repair {
  readonly #format: Pick<TableFormat, "commitsBetween">;
  readonly #base: TableSnapshot;
  readonly #rules: typeof REPAIR_RULES;
  #earlier: Results | undefined;
  #results: Results | undefined;

  constructor(
    format: Pick<TableFormat, "commitsBetween">,
    base: TableSnapshot,
    earlier?: Results,
    rules = REPAIR_RULES,
  ) {
    this.#format = format;
    this.#base = base;
    this.#earlier = earlier;
    this.#rules = rules;
  }

  /** Undefined if the work did not call `unitsFor`, and so runs again whole. */
  get results(): Results | undefined {
    return this.#results;
  }

  /**
   * The units for files that were listed from the base: those of the last run that still hold, and those that `redo`
   * makes of the other files. Call it once, from the only statement of a transaction, and then record the units.
   */
  async unitsFor(files: readonly DataFile[], redo: Redo): Promise<readonly Unit[]> {
    const earlier = this.#earlier;
    this.#earlier = undefined;
    const unchanged = earlier && (await this.#unchangedFiles(earlier, files));
    const kept = unchanged ? earlier.units.flatMap((unit) => restated(unit, unchanged) ?? []) : [];
    const remaining = this.#rules.remaining(files, kept);
    const units = kept.concat(await redo(remaining, (file) => unchanged?.has(file.location) === false));
    const bytesRedone = remaining.reduce((total, file) => total + file.size, 0);
    const isShrinking = !earlier || bytesRedone < earlier.bytesRedone / 2;
    this.#results = { base: this.#base, units, bytesRedone, isShrinking };
    return units;
  }

  /** The files that are as the earlier run read them, by location. Undefined if none of its results can be trusted. */
  async #unchangedFiles(earlier: Results, files: readonly DataFile[]): Promise<Map<string, DataFile> | undefined> {
    const winners = await this.#format.commitsBetween(earlier.base, this.#base);
    if (!winners || !this.#rules.keepsDefinition(winners)) return undefined;
    const read = new Map(earlier.units.flatMap(({ inputs }) => inputs.map((file) => [file.location, file] as const)));
    const unchanged = files.filter((file) => {
      const before = read.get(file.location);
      return before !== undefined && this.#rules.isUnchanged(before, file, winners);
    });
    return new Map(unchanged.map((file) => [file.location, file]));
  }
}

/** The unit with the head's objects for its files, which a format needs back. Undefined if one of the files changed. */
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
export function sumOf(units: readonly Unit[]): Required<Omit<Unit, "inputs">> {
  const total = (kind: keyof RowCounts): number => units.reduce((sum, { rows }) => sum + (rows?.[kind] ?? 0), 0);
  return {
    added: units.flatMap((unit) => unit.added ?? []),
    removed: units.flatMap((unit) => unit.removed ?? []),
    withDeletes: units.flatMap((unit) => unit.withDeletes ?? []),
    changeFiles: units.flatMap((unit) => unit.changeFiles ?? []),
    rows: { inserted: total("inserted"), updated: total("updated"), deleted: total("deleted") },
  };
}

/** The locations of the files that the units wrote. */
export function filesWritten(results: Results | undefined): string[] {
  const { added, changeFiles } = sumOf(results?.units ?? []);
  return added.concat(changeFiles).map((file) => file.location);
}
