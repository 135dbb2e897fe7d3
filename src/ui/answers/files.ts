import type { TableFile } from "../../index.js";
import { groupBy, sumBy } from "../../util/collections.js";
import { PAGE_SIZE, type Files, type Size, type Totals } from "../shared/protocol.js";
import type { PageRequest } from "./tables.js";
import { countFor, snapshotFor, versionOf } from "./versions.js";

const [KIB, MIB] = [2 ** 10, 2 ** 20];
/** Where each class of sizes begins. */
const SIZES = [0, 64 * KIB, MIB, 8 * MIB, 32 * MIB, 128 * MIB, 512 * MIB];
const MAX_PARTITIONS = 20;

const ORDERS = new Map<string | undefined, (a: TableFile, b: TableFile) => number>([
  ["smallest", (a, b) => a.bytes - b.bytes],
  ["masked", (a, b) => (b.rowsMasked ?? 0) - (a.rowsMasked ?? 0)],
]);

export async function size(request: PageRequest): Promise<Size> {
  const snapshot = await snapshotFor(request);
  const { files, bytes, rows = NaN, rowsMasked = NaN } = totalsOf(await snapshot.files({ signal: request.signal }));
  return { ...versionOf(snapshot), files, bytes, rows: known(rows - rowsMasked) };
}

export async function files(request: PageRequest): Promise<Files> {
  const snapshot = await snapshotFor(request);
  const all = await snapshot.files({ signal: request.signal });
  const offset = countFor(request, "offset", 0, Number.MAX_SAFE_INTEGER);
  const folder = `${(await request.table()).location}/`;
  const bySize = groupBy(all, ({ bytes }) => SIZES.findLast((least) => least <= bytes));
  const byPartition = groupBy(all, ({ partition }) => JSON.stringify(partition));
  const isPartitioned = [...byPartition.keys()].some((key) => key !== "{}");
  const partitions = (isPartitioned ? [...byPartition.values()] : [])
    .map((group) => ({ name: partitionName(group[0]!), ...totalsOf(group) }))
    .sort((a, b) => b.bytes - a.bytes);
  return {
    ...totalsOf(all),
    of: versionOf(snapshot),
    sizes: SIZES.map((least) => ({ least, ...totalsOf(bySize.get(least) ?? []) })),
    partitionCount: partitions.length,
    medianPartitionBytes: partitions[partitions.length >> 1]?.bytes ?? 0,
    partitions: partitions.slice(0, MAX_PARTITIONS),
    listed: all
      .sort(ORDERS.get(request.get("order")) ?? ((a, b) => b.bytes - a.bytes))
      .slice(offset, offset + PAGE_SIZE)
      .map((file) => ({
        name: file.location.startsWith(folder) ? file.location.slice(folder.length) : file.location,
        ...totalsOf([file]),
      })),
  };
}

const known = (count: number): number | undefined => (Number.isNaN(count) ? undefined : count);

function totalsOf(files: readonly TableFile[]): Totals {
  const sum = (key: "bytes" | "rows" | "rowsMasked"): number => sumBy(files, (file) => file[key] ?? NaN);
  return { files: files.length, bytes: sum("bytes"), rows: known(sum("rows")), rowsMasked: known(sum("rowsMasked")) };
}

function partitionName({ partition }: TableFile): string {
  const terms = Object.entries(partition).map(([name, value]) =>
    value === null ? `${name} is null` : `${name} = ${value}`,
  );
  return terms.join(", ") || "not partitioned";
}
