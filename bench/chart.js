// Draws the chart of docs/speed.md from saved results: `node bench/chart.js RESULTS.json... > docs/images/speed.svg`.
// Where several files have a workload, the last counts.
import { readFileSync } from "node:fs";

/** A title, a workload, and Varve's side of it. */
const JOBS = [
  ["Load 10 million rows", "load"],
  ["Load them scattered over 100 partitions", "load-scattered"],
  ["Delete 0.1%, merge-on-read", "delete", "varve merge-on-read"],
  ["Upsert 100,000, merge-on-read", "upsert", "varve merge-on-read"],
  ["Delete 10,000 neighbours, copy-on-write", "delete-neighbours"],
  ["Update one column, copy-on-write", "update"],
  ["Upsert 100,000, copy-on-write", "upsert", "varve copy-on-write"],
  ["Delete 0.1%, copy-on-write", "delete", "varve copy-on-write"],
  ["500 small appends", "appends"],
  ["Plan a scan of 100,000 files", "plan"],
  ["Start, append and exit", "cold-start"],
  ["Sum by status", "aggregate"],
  ["Sum by status, with masked rows", "aggregate-masked"],
  ["TPC-H's 22 queries", "tpch"],
  ["50 small appends on S3", "s3-appends-30ms"],
  ["Sum by status on S3", "s3-aggregate-30ms"],
];
const COLOURS = { delta: "#1f7471", iceberg: "#c9973f" };
const PEERS = ["peer", "polars", "extensions"];
const [WIDTH, TOP, ROW, BAR, LEVEL, PER_DOUBLING] = [860, 78, 34, 12, 470, 46];

const results = process.argv.slice(2).flatMap((file) => JSON.parse(readFileSync(file, "utf8")).results);
const x = (ratio) => Math.round(LEVEL + PER_DOUBLING * Math.log2(ratio));
const text = (left, top, words, more = "") => `<text x="${left}" y="${top}" ${more}>${words}</text>`;

function barOf(workload, side, format, top) {
  const peersOf = ({ sides }) => sides.filter(({ program, error }) => PEERS.includes(program) && !error);
  const found = results.findLast((it) => it.workload === workload && it.format === format && peersOf(it).length > 0);
  if (!found) return [];
  const [quickest] = peersOf(found).sort((a, b) => a.seconds - b.seconds);
  const ratio = quickest.seconds / found.sides.find(({ label }) => label === side).seconds;
  const [left, right] = [Math.min(LEVEL, x(ratio)), Math.max(LEVEL, x(ratio))];
  return [
    `<rect x="${left}" y="${top}" width="${Math.max(right - left, 1)}" height="${BAR}" fill="${COLOURS[format]}"/>`,
    text(right + 6, top + BAR - 2, `${ratio.toPrecision(2)}× ${quickest.label}`, 'font-size="11"'),
  ];
}

const bottom = TOP + ROW * JOBS.length;
const parts = [
  `<rect width="100%" height="100%" rx="8" fill="#fff"/>`,
  text(20, 28, "Varve's speed as a multiple of the quickest peer's, on 2 cores", 'font-size="15" font-weight="600"'),
  ...Object.entries(COLOURS).flatMap(([format, colour], index) => [
    `<rect x="${20 + 80 * index}" y="42" width="${BAR}" height="${BAR}" fill="${colour}"/>`,
    text(38 + 80 * index, 53, format[0].toUpperCase() + format.slice(1)),
  ]),
  ...[0.25, 0.5, 1, 2, 4, 8, 16, 32, 64].flatMap((ratio) => [
    `<path d="M${x(ratio)} ${TOP - 6}V${bottom}" stroke="${ratio === 1 ? "#626d6f" : "#eceae3"}"/>`,
    text(x(ratio), TOP - 12, ratio === 1 ? "level" : `${ratio}×`, 'text-anchor="middle" font-size="11" fill="#626d6f"'),
  ]),
  ...JOBS.flatMap(([title, workload, side = "varve"], row) => [
    text(20, TOP + ROW * row + BAR + 5, title),
    ...Object.keys(COLOURS).flatMap((format, index) =>
      barOf(workload, side, format, TOP + ROW * row + index * (BAR + 1)),
    ),
  ]),
];
const size = `viewBox="0 0 ${WIDTH} ${bottom + 14}" width="${WIDTH}"`;
console.log(`<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#20282a">
${parts.join("\n")}
</svg>`);
