import type { DataFile, EqualityDeletes, PositionDeletes } from "../../model/table/data-file.js";
import { sumBy } from "../../util/collections.js";

/** A file is rewritten once this share of its rows is deleted. */
const HEAVY = 0.1;
const MANY_DELETE_FILES = 10;
/** Opening a delete file costs a scan about as much as reading this much data, so a large file may have more of them. */
const BYTES_PER_DELETE_FILE = 4 * 2 ** 20;

/** The files whose deletes cost every scan enough to be worth a rewrite. */
export function heavilyMasked(files: readonly DataFile[]): Set<DataFile> {
  const masked = files.filter(({ deletes }) => deletes.length > 0);
  const covered = new Map<string, Extent>();
  for (const { deletes, rows = NaN, size } of masked) {
    for (const shared of deletes) {
      if (shared.kind === "vector") continue;
      const before = covered.get(shared.location) ?? { rows: 0, size: 0 };
      covered.set(shared.location, { rows: before.rows + rows, size: before.size + size });
    }
  }
  const deletedShare = ({ deletes, rows = NaN }: DataFile): number =>
    sumBy(deletes, (it) => (it.kind === "vector" ? it.count / rows : sharedPart(it, covered.get(it.location)!)));
  const hasMany = ({ deletes, size }: DataFile): boolean =>
    deletes.length >= Math.max(MANY_DELETE_FILES, size / BYTES_PER_DELETE_FILE);
  return new Set(masked.filter((file) => deletedShare(file) >= HEAVY || hasMany(file)));
}

interface Extent {
  readonly rows: number;
  readonly size: number;
}

/**
 * The metadata does not say how a delete file's rows divide among the data files that it covers, so they are taken to
 * be spread evenly. Where rows were not counted, sizes stand in for them.
 */
function sharedPart({ rows = NaN, size = 0 }: PositionDeletes | EqualityDeletes, covered: Extent): number {
  const share = rows / covered.rows;
  return Number.isNaN(share) ? size / covered.size : share;
}
