// Commits a write through Spark, and finds out what became of it.
//
// Invariant: a statement is sent at most once, and a failure is reported as such only if nothing was committed. Spark
// makes the commit, and the race is between that commit and a lost reply or an interrupt, while other writers commit
// too. So each statement is tagged with an id, which Delta records in the `userMetadata` of `commitInfo` and Iceberg in
// the snapshot's summary. Afterwards the table's history, not Spark's reply, decides the outcome. An Iceberg compaction
// cannot be tagged, and is recognised by its file counts. If the history cannot decide, the error is a
// `CommitUnknownError`.

import type { CommitInfo } from "../../formats/format.js";
import { selectorOf, type TableSnapshot } from "../../formats/snapshot.js";
import type { Operation, RowCounts } from "../../model/table/change.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { WriteSettings } from "../../model/table/configuration.js";
import { CommitUnknownError, messageOf } from "../../util/errors.js";
import { ALL_ROWS, type Predicate } from "../../model/table/predicate.js";
import type { Datum } from "../../model/types/values.js";
import type { WorkOptions, WriteResult } from "../../table/shared/options.js";
import type { Compaction, Dialect, TablePlace } from "../dialects/dialect.js";
import { dialectOf } from "../dialects/dialects.js";
import { isInDoubt } from "../connect/failures.js";
import type { Job } from "../connect/job.js";
import type { Terms } from "../translate/terms.js";
import { beginCommit } from "../../storage/cancellation.js";
import { warnOf } from "../../util/events/warnings.js";
import { CommitEvents } from "../../transaction/commit-events.js";

/** A statement that commits. */
export interface SparkStatement extends Compaction {
  /** The rows that it will change, for the counts that its commit does not record. */
  readonly expected?: Partial<RowCounts>;
  /** A predicate that every file from which the statement may remove rows satisfies. */
  readonly predicate?: Predicate;
}

interface CommitFiles {
  readonly added: readonly DataFile[];
  readonly touched: readonly DataFile[];
}

/** One write on Spark. Varve prepares it on the newest version, Spark commits it, and Varve finds that commit. */
export class SparkWrite {
  readonly job: Job;
  readonly terms: Terms;
  readonly place: TablePlace;
  readonly dialect: Dialect;
  readonly base: TableSnapshot;
  readonly settings: WriteSettings;
  /** The table, in Spark's SQL. */
  readonly name: string;
  readonly work: WorkOptions;
  readonly #operation: Operation;
  readonly #events: CommitEvents;

  /** Throws if the table does not allow the operation. */
  constructor(job: Job, terms: Terms, place: TablePlace, base: TableSnapshot, operation: Operation, work: WorkOptions) {
    this.job = job;
    this.terms = terms;
    this.place = place;
    this.base = base;
    this.work = work;
    this.#operation = operation;
    this.#events = new CommitEvents(place.context, place.context.format.root);
    this.settings = base.writeSettings(operation);
    this.dialect = dialectOf(place);
    this.name = this.dialect.name(job, place);
  }

  /** The rows of a table or query that meet a condition. */
  async count(from: string, condition = "true"): Promise<number> {
    return Number((await this.job.rows(`SELECT count(*) FROM ${from} WHERE ${condition}`))[0]![0]);
  }

  /** The result of a write that had nothing to change. */
  unchanged(): WriteResult {
    return { ...resultOf(this.base, {}), committed: false };
  }

  /** Sends a statement, once. */
  async commit(statement: SparkStatement): Promise<WriteResult> {
    const commit = await this.#send(statement);
    if (!commit) return this.unchanged();
    const counted = resultOf(commit, statement.expected ?? {});
    const mayMask = this.settings.mergeOnRead && statement.predicate;
    const touched = mayMask ? (await this.filesOf(counted, statement.predicate)).touched.length : 0;
    const result = { ...counted, filesMasked: Math.max(touched - counted.filesRemoved, 0) };
    this.#events.committed(this.#operation, { ...result, commitId: commit.commitId, executor: "spark" });
    return result;
  }

  /**
   * The files that a commit added, and those of the base that it removed or took rows from. The commit has landed, so a
   * failure to find them must not fail the call, and gives none.
   */
  async filesOf(result: WriteResult, predicate = ALL_ROWS): Promise<CommitFiles> {
    const { emit, format } = this.place.context;
    const files = await this.#findFiles(result, predicate).catch(warnOf(emit, "RESULT_INCOMPLETE", format.root));
    return files ?? { added: [], touched: [] };
  }

  async #findFiles(result: WriteResult, predicate: Predicate): Promise<CommitFiles> {
    const { format } = this.place.context;
    const after = await format.load(selectorOf(result));
    const commits = await format.commitsBetween(this.base, after);
    const commit = commits?.findLast((it) => it.version === result.version && it.snapshotId === result.snapshotId);
    const { files } = await this.base.files(predicate);
    return { added: commit?.added ?? [], touched: files.filter((file) => commit?.touches(file)) };
  }

  async #send({ sql, recognize }: SparkStatement): Promise<CommitInfo | undefined> {
    const { job, dialect } = this;
    const id = this.place.context.environment.uuid();
    job.set(dialect.tag(id));
    await dialect.checkTarget(job, this.name, this.place).catch((error: unknown) => {
      throw job.signal.aborted ? job.signal.reason : error;
    });
    await job.prepare();
    // Commits on other branches, and those that a restore has undone, can have higher versions than the base.
    const earlier = await this.#commitsAfter(this.base.version);
    const newest = earlier[0]?.version ?? this.base.version;
    this.work.onProgress?.({ phase: "writing" });
    job.signal.throwIfAborted();
    beginCommit();
    const outcome: { reply: Datum[][] } | { failure: unknown } = await job.rows(sql).then(
      (reply) => ({ reply }),
      (failure: unknown) => ({ failure }),
    );

    const unknown = (reason: string, cause?: unknown): never => {
      throw new CommitUnknownError(id, reason, { cause });
    };
    const commits = await this.#commitsAfter(newest, earlier).catch((error: unknown) =>
      unknown(`the history could not be read (${messageOf(error)})`, error),
    );
    // A commit with this id has succeeded, whatever Spark replied and even if the signal has fired. A compaction that
    // Spark runs straight after a write has the same id, so the oldest match is the write.
    const own = commits.findLast(({ commitId }) => commitId === id);
    if (own) return own;
    const untagged = recognize ? commits.filter(({ commitId }) => commitId === undefined) : [];
    if ("failure" in outcome) {
      if (isInDoubt(outcome.failure) || (job.signal.aborted && untagged.length > 0))
        unknown(messageOf(outcome.failure), outcome.failure);
      throw job.signal.aborted ? job.signal.reason : outcome.failure;
    }
    const isCandidate = recognize?.(outcome.reply[0]!);
    const candidates = untagged.filter((commit) => isCandidate?.(commit));
    if (candidates.length === 1) return candidates[0];
    const isMissing = recognize
      ? isCandidate !== undefined
      : await dialect.mayHaveCommitted(job, commits).catch(() => true);
    return isMissing ? unknown("Spark finished, but no commit in the table is marked as this one") : undefined;
  }

  /** Newest first. The snapshots of Iceberg's format version 1 share a version, so the `known` ones are left out by id. */
  async #commitsAfter(version: number, known: readonly CommitInfo[] = []): Promise<CommitInfo[]> {
    const ids = new Set(known.flatMap(({ snapshotId }) => snapshotId ?? []));
    const commits: CommitInfo[] = [];
    for await (const commit of this.place.context.format.commitsAfter(version))
      if (!ids.has(commit.snapshotId!)) commits.push(commit);
    return commits;
  }
}

function resultOf(commit: Omit<CommitInfo, "operation">, expected: Partial<RowCounts>): WriteResult {
  return {
    version: commit.version,
    ...(commit.snapshotId !== undefined && { snapshotId: commit.snapshotId }),
    timestamp: new Date(commit.timestamp),
    committed: true,
    skipped: false,
    rowsInserted: commit.rowsInserted ?? expected.inserted ?? 0,
    rowsUpdated: commit.rowsUpdated ?? expected.updated ?? 0,
    rowsDeleted: commit.rowsDeleted ?? expected.deleted ?? 0,
    filesAdded: commit.filesAdded ?? 0,
    filesMasked: 0,
    filesRemoved: commit.filesRemoved ?? 0,
    attempts: 1,
  };
}
