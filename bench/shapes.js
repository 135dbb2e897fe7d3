import { memory, within } from "./targets.js";

/**
 * Inputs that are large in one dimension only, each with a smaller and a larger size, and maybe a limit in MiB. The job
 * of each is in programs/shapes.js. It answers with the size that it finds in its result.
 */
const SHAPES = {
  "nested-lists": [4, 16],
  "nested-lists-converted": [4, 16],
  "nested-structs": [9, 90],
  "wide-merge": [100, 1000],
  "wide-merge-named": [100, 1000],
  "wide-update": [100, 1000],
  "wide-csv": [100, 1000],
  "adopted-files": [1000, 10_000],
  "landed-files": [1000, 10_000],
  "long-in-list": [100_000, 1_000_000],
  "long-or-chain": [1000, 10_000],
  "long-case": [1000, 10_000],
  "long-values": [1000, 10_000],
  "large-values-in": [400, 4000, 512],
  "large-values-out": [400, 4000, 512],
};

function shapeWorkload(shape, [small, large, mebibytes]) {
  const side = (count) => ({ program: "varve", job: "shape", shape, count, answers: `SELECT ${count}` });
  const [smaller, larger] = [small, large].map((count) => `varve at ${count.toLocaleString("en")}`);
  // The rows are written by another process, so that the peak memory is that of reading them.
  const scan = shape === "large-values-out" && { before: "largeValues", heapMebibytes: 256 };
  return {
    ...scan,
    sides: { [smaller]: side(small), [larger]: side(large) },
    targets: [within(larger, 1.5, smaller), ...(mebibytes ? [memory(larger, mebibytes)] : [])],
  };
}

export const SHAPE_WORKLOADS = Object.fromEntries(
  Object.entries(SHAPES).map(([shape, sizes]) => [shape, () => shapeWorkload(shape, sizes)]),
);
