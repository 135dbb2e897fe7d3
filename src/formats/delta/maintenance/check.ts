import { groupBy } from "../../../util/collections.js";
import {
  damage,
  unlessCorrupt,
  warning,
  type MetadataCheck,
  type MetadataCheckOptions,
  type Finding,
} from "../../check.js";
import type { FormatContext, TableFormat } from "../../format.js";
import { isFileAction, logicalKey, type Action, type FileAction } from "../log/actions.js";
import { commitFaults } from "./check-commit.js";
import { hintWarnings } from "./check-last-checkpoint.js";
import { ReplayValidator } from "./check-replay.js";
import { remedies } from "./check-remedies.js";
import { readCheckpoint } from "../checkpoint/checkpoint-reader.js";
import { checksumFault, nonFileActionsIn, readChecksum } from "../log/checksums.js";
import { readHint } from "../log/hint.js";
import { withHint } from "../log/last-checkpoint.js";
import { readActions } from "../log/log-file.js";
import { checksumLocation, commitLocation, lastCheckpointLocation, listLog, logOf, lostCommits } from "../log/log.js";
import type { Checkpoint, Listing, Log, LogServices } from "../log/log.js";
import { noLog } from "../log/log-segment.js";

/** Replays the log once, from its oldest file forwards, and compares each checkpoint and checksum with the result. */
export async function checkMetadata(
  { root, ratified }: TableFormat & LogServices,
  context: FormatContext,
  { signal, md5 }: MetadataCheckOptions,
): Promise<MetadataCheck> {
  const log = logOf(root, context.store, { ratified });
  // Hints and checksums are written after their commit. Read them before listing the commits, or a commit that is being
  // written now would look lost.
  const [hint, earlier] = [await readHint(log), await listLog(log)];
  const hinted = hint && { location: lastCheckpointLocation(log), version: hint.version };
  const listed = await listLog(log);
  if (!listed && !hinted) throw noLog();
  if (!listed) {
    return {
      versions: [],
      findings: [damage(commitLocation(log, 0), lostCommits(log, -1, hinted!).message)],
      files: [],
    };
  }
  const listing = withHint(listed, hint);
  const validator = new ReplayValidator(log, context.environment.now());
  const checkpoints = groupBy(listing.checkpoints, ({ version }) => version);
  const compacted = listing.compactions.map(({ last }) => last);
  const present = [...new Set([...listing.commits, ...checkpoints.keys(), ...compacted])].sort((a, b) => a - b);

  const findings: Finding[] = [];
  const start = firstWholeVersion(listing);
  const [leftover = Infinity] = listing.commits;
  if (leftover < start) {
    const file = commitLocation(log, leftover - 1);
    const message = `${file} is missing, so the commits from ${leftover} to ${start - 1} are of no use.`;
    findings.push(warning(file, message, "A cleanup can leave this. If none has run, put the file back."));
  }
  let reached = listing.commits.has(0) || !checkpoints.has(start) ? -1 : start;
  for (const version of present.filter((it) => it >= start)) {
    signal?.throwIfAborted();
    const step = stepTo(log, listing, version, reached);
    if (step === undefined && version > reached && listing.compactions.some((it) => covers(it, version))) continue;
    validator.begin(version);
    if (version > reached) {
      if (step === undefined)
        reportGap(log, listing, validator, reached + 1, listing.commits.has(version) ? version - 1 : version);
      const location = step ?? (listing.commits.has(version) ? commitLocation(log, version) : undefined);
      if (location !== undefined) await replay(log, validator, location, remedies.commit(listing, version));
    } else if (listing.commits.has(version)) {
      // The checkpoint already covers this commit, but history and time travel still read it.
      const location = commitLocation(log, version);
      await unlessCorrupt(
        () => actionsInOrder(log, location),
        (message) => findings.push(damage(location, message, [], remedies.commit(listing, version))),
      );
    }
    for (const checkpoint of checkpoints.get(version) ?? []) {
      await compare(log, validator, checkpoint, version === reached);
    }
    reached = version;
    if (listing.checksums.has(version) && validator.sound) {
      const [file, checksum] = [checksumLocation(log, version), await readChecksum(log, version)];
      const fault = checksum && checksumFault(checksum, validator.totals());
      if (!checksum)
        findings.push(warning(file, `The checksum ${file} is not a JSON object.`, "Delete it: it is optional."));
      else if (fault)
        validator.reportUnreadable(commitLocation(log, version), fault, remedies.checksum(listing, version));
      else if (validator.differsInConfiguration(nonFileActionsIn(log, checksum) ?? [])) {
        const message = `The checksum ${file} and the log disagree on the table's definition.`;
        findings.push(
          damage(file, message, [], "If the log is as it was written, delete the checksum: it is optional."),
        );
      }
    }
  }

  const lost = [hinted, earlier?.beyond].find((evidence) => evidence && evidence.version > listing.newest);
  if (lost) {
    const { message } = lostCommits(log, listing.newest, lost);
    findings.push(damage(commitLocation(log, listing.newest + 1), message, [], remedies.goBack(listing.newest)));
  } else findings.push(...(await hintWarnings(log, listing, hint?.version, md5)));
  const result = validator.finish();
  return { ...result, findings: [...result.findings, ...findings] };
}

/**
 * The first version that can be rebuilt. Cleanup deletes the oldest files first, so a file missing after it was lost.
 */
function firstWholeVersion({ commits, checkpoints, compactions }: Listing): number {
  if (commits.has(0) || compactions.some(({ first }) => first === 0)) return 0;
  const [firstCommit = Infinity] = commits;
  const usable = checkpoints.find(({ version }) => version >= firstCommit - 1) ?? checkpoints.at(-1);
  return usable?.version ?? 0;
}

function covers({ first, last }: Listing["compactions"][number], version: number): boolean {
  return first <= version && version < last;
}

/** The file that leads from one version to another: a commit, or a compaction of commits that are gone. */
function stepTo(log: Log, listing: Listing, version: number, from: number): string | undefined {
  if (version === from + 1 && listing.commits.has(version)) return commitLocation(log, version);
  return listing.compactions.find(({ first, last }) => first <= from + 1 && last === version)?.location;
}

function reportGap(log: Log, listing: Listing, validator: ReplayValidator, first: number, last: number): void {
  const file = commitLocation(log, first);
  const others = last > first ? `, and so are the commits up to ${last}` : "";
  validator.reportUnreadable(
    file,
    `The log has a gap at version ${first}: ${file} is missing${others}.`,
    remedies.commit(listing, first),
  );
}

async function actionsInOrder(log: Log, location: string): Promise<Action[]> {
  return [...(await readActions(log, location))].reverse();
}

async function replay(log: Log, validator: ReplayValidator, location: string, remedy: string): Promise<void> {
  const reportDamage = (message: string): void => validator.reportUnreadable(location, message, remedy);
  const actions = await unlessCorrupt(() => actionsInOrder(log, location), reportDamage);
  if (!actions) return;
  if (!location.endsWith(".compacted.json")) {
    // After earlier corruption, the `add` of a removed file may be among what was lost, so its absence is no fault.
    const known = (file: string): boolean => !validator.sound || validator.hasSeen(file);
    for (const fault of commitFaults(actions, known)) reportDamage(`The log file ${location} is damaged: ${fault}.`);
  }
  await validator.apply(actions, location);
}

/**
 * Compares a checkpoint with the replayed commits, then continues from the checkpoint, because readers start from it.
 */
async function compare(log: Log, validator: ReplayValidator, checkpoint: Checkpoint, isStart: boolean): Promise<void> {
  const file = checkpoint.parts[0]!;
  const actions = await unlessCorrupt(
    async () => {
      const batches: Action[][] = [];
      const kinds = ["protocol", "metaData", "add", "remove"] as const;
      for await (const batch of readCheckpoint(log, checkpoint, kinds)) batches.push(batch);
      return batches.flat();
    },
    (message) =>
      isStart
        ? validator.reportUnreadable(file, message)
        : validator.note(damage(file, message, [], remedies.checkpoint)),
  );
  if (!actions) return;
  const adds = actions.filter(isFileAction).filter(({ kind }) => kind === "add");
  const stored = new Set(adds.map(identity));
  const replayed = new Set(validator.liveFiles().map(identity));
  const comparable = validator.sound && !isStart;
  const extra = comparable ? validator.liveFiles().find((add) => !stored.has(identity(add))) : undefined;
  const odd = extra ?? (comparable ? adds.find((add) => !replayed.has(identity(add))) : undefined);
  const altered = comparable && validator.differsInConfiguration(actions);
  // If the stored file also contradicts the commit, the checkpoint is right, and the commit's fault is reported
  // elsewhere.
  const isCommitWrong = extra && (await log.store.stat(extra.location))?.size !== extra.record.size;
  await validator.restart(actions, file);
  if ((odd && !isCommitWrong) || altered) {
    const subject = odd ? odd.location : "the table's schema or properties";
    const message = `The checkpoint ${file} and the commits before it disagree about ${subject}.`;
    validator.reportUnreadable(file, message, "Compare both with a backup, and put back the one that was changed.");
  }
}

const identity = (add: FileAction): string => `${add.record.size} ${logicalKey(add)}`;
