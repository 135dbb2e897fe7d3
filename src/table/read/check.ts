import { createHash } from "node:crypto";
import { inGroups } from "../../engine/read/file-rows.js";
import {
  damage,
  FROM_BACKUP,
  unlessCorrupt,
  warning,
  type CheckedVersion,
  type Finding,
  type VersionRange,
  type UsedFile,
} from "../../formats/check.js";
import type { FormatName } from "../../formats/format.js";
import { PROVIDERS } from "../../formats/providers.js";
import { groupBy } from "../../util/collections.js";
import { checkKeys } from "../../util/known-keys.js";
import { ALL_ROWS } from "../../model/table/predicate.js";
import { checkBoolean } from "../../util/setting-checks.js";
import type { TableContext } from "../shared/context.js";
import { WORK_KEYS, type WorkOptions } from "../shared/options.js";
import { sizeFault } from "./stored-file.js";

/**
 * How to check a table.
 *
 * History that has expired is not damage, and neither are the vacuumed files of old Delta versions.
 */
export interface CheckOptions extends WorkOptions {
  /** Also reads every data file, and compares its rows with what the metadata records of them. */
  readonly deep?: boolean;
}

/** What a check found. */
export interface CheckResult {
  readonly location: string;
  readonly format: FormatName;
  /** True if nothing is damaged. `problems` may still hold warnings. */
  readonly ok: boolean;
  /** The newest version that no damage touches, if there is one. */
  readonly lastGoodVersion?: number;
  /** The snapshot id of that version. Only Iceberg tables have one. */
  readonly lastGoodSnapshotId?: bigint;
  /** The oldest version from which every version up to `lastGoodVersion` can be read. */
  readonly oldestVersion?: number;
  readonly versionsChecked: number;
  readonly filesChecked: number;
  /** Everything that is wrong: first the damage, and then the warnings. */
  readonly problems: readonly Problem[];
}

/** One thing that is wrong. */
export interface Problem {
  readonly severity: "damage" | "warning";
  readonly file: string;
  readonly message: string;
  /** What to do next. */
  readonly remedy: string;
  /** The first and last versions that this problem affects. Absent if it affects no retained version. */
  readonly versions?: { readonly from: number; readonly to: number };
}

const WITHOUT_FILE = "With no backup, restore the last good version if the newest one needs the file.";

export async function checkVersions(context: TableContext, options: CheckOptions): Promise<CheckResult> {
  checkKeys(options, ["deep", ...WORK_KEYS], "check");
  checkBoolean(options.deep ?? false, "deep");
  const { format } = context;
  const checker = await PROVIDERS[format.name].checker();
  const metadata = await checker.checkMetadata(format, context, { signal: options.signal, md5 });
  const { versions } = metadata;
  const findings = [...metadata.findings];
  const { present, vacuumed, count } = await findFiles(context, metadata.files, findings, options);

  const current = versions.findLastIndex(({ aside }) => !aside);
  const isExplained = findings.some(({ severity }) => severity === "damage");
  // Whatever the metadata check found, a table is sound only if a reader can plan a scan and cleanup would trust it.
  await unlessCorrupt(
    async () => {
      await (await format.load()).files(ALL_ROWS);
      if (!isExplained) await format.cleanup.verify();
    },
    (message) => isExplained || findings.push(damage(format.root, message, [{ first: current, last: current }])),
  );
  if (options.deep) await (await import("./check-rows.js")).checkRows(context, present, findings, options);

  const bad = covered(versions.length, [...vacuumed, ...findings.flatMap(({ spans }) => spans)]);
  const last = versions.findLastIndex(({ aside }, index) => !aside && !bad[index]);
  const good = versions[last];
  const first = versions.findLastIndex(({ aside }, index) => index < last && !aside && bad[index]) + 1;
  const problems = findings.map((finding) => problemOf(finding, versions));
  const corrupt = problems.filter(({ severity }) => severity === "damage");
  return {
    location: format.root,
    format: format.name,
    ok: corrupt.length === 0,
    ...(good && { lastGoodVersion: good.version, oldestVersion: versions[bad.indexOf(false, first)]!.version }),
    ...(good?.snapshotId !== undefined && { lastGoodSnapshotId: good.snapshotId }),
    versionsChecked: versions.length,
    filesChecked: count,
    problems: [...corrupt, ...problems.filter(({ severity }) => severity === "warning")],
  };
}

/**
 * Looks up each file once. `present` has the records of the files that exist, and `vacuumed` the ranges of versions
 * whose files a vacuum has deleted.
 */
async function findFiles(context: TableContext, files: readonly UsedFile[], findings: Finding[], options: WorkOptions) {
  const recordsOf = groupBy(files, ({ location }) => location);
  const present: UsedFile[][] = [];
  const gone: UsedFile[] = [];
  let done = 0;
  for (const group of inGroups([...recordsOf], 64)) {
    options.signal?.throwIfAborted();
    const infos = await Promise.all(group.map(([location]) => context.store.stat(location)));
    for (const [index, [location, records]] of group.entries()) {
      const size = infos[index]?.size;
      const needed = records.find(({ released }) => !released);
      if (size !== undefined) {
        if (await isUsable(context, records, size, findings)) present.push(records);
      } else if (needed) {
        const remedy = `${FROM_BACKUP} If the path in ${needed.origin} was edited, put that back. ${WITHOUT_FILE}`;
        findings.push(damage(location, `${location} is missing. ${needed.origin} lists it.`, spansOf(records), remedy));
      } else for (const record of records) gone.push(record);
    }
    options.onProgress?.({ phase: "scanning", fraction: (done += group.length) / recordsOf.size });
  }
  const early = gone.find(({ released }) => released === "early");
  if (early) {
    const message = `Files that only old versions need, such as ${early.location}, were deleted within their retention.`;
    findings.push(warning(early.location, message, "A forced vacuum does that. If none has run, put them back."));
  }
  return { present, vacuumed: spansOf(gone), count: recordsOf.size };
}

async function isUsable(
  { store }: TableContext,
  records: readonly UsedFile[],
  size: number,
  findings: Finding[],
): Promise<boolean> {
  const before = findings.length;
  const wrong = records.filter((record) => (record.size ?? size) !== size);
  if (wrong[0]) {
    const { location, origin, size: recorded } = wrong[0];
    const fault = await sizeFault(store, wrong[0], size);
    findings.push(
      fault
        ? damage(location, fault, spansOf(wrong), `Put back whichever of the two was changed. ${WITHOUT_FILE}`)
        : warning(
            location,
            `${location} has ${size} bytes, but ${origin} records ${recorded}.`,
            "Engines that trust the size fail on it. A deep check tells if its rows are right.",
          ),
    );
  }
  for (const { verify, location, spans } of records) {
    if (verify) await unlessCorrupt(verify, (message) => findings.push(damage(location, message, spans)));
  }
  return findings.slice(before).every(({ severity }) => severity === "warning");
}

const md5 = (text: string): string => createHash("md5").update(text).digest("hex");

const spansOf = (records: readonly UsedFile[]): VersionRange[] => records.flatMap(({ spans }) => spans);

/** For each version, whether one of the ranges includes it. */
function covered(length: number, spans: readonly VersionRange[]): boolean[] {
  const reach = new Array<number>(length).fill(-1);
  for (const { first, last } of spans) reach[first] = Math.max(reach[first]!, last);
  let until = -1;
  return reach.map((last, index) => (until = Math.max(until, last)) >= index);
}

function problemOf({ spans, ...problem }: Finding, versions: readonly CheckedVersion[]): Problem {
  const held = spans.filter(({ first, last }) => first <= last);
  const from = versions[held.reduce((least, { first }) => Math.min(least, first), Infinity)];
  const to = versions[held.reduce((most, { last }) => Math.max(most, last), -1)];
  return from && to ? { ...problem, versions: { from: from.version, to: to.version } } : problem;
}
