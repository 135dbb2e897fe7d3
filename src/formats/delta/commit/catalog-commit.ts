// Commits to a catalog-managed table: stages the commit's file, has the catalog ratify it, and then publishes it.
//
// Invariant: the catalog ratifies each version once, and that is the commit point. A staged file that it has not
// ratified is no part of the table, and a ratified one is, whether or not it is ever published by this writer.
//
// Races: a request can be lost, repeated or late. Every attempt at one version therefore proposes the same file, and an
// attempt whose outcome stays unknown is found by the commit loop, which looks for the commit's id among the winners.
// The catalog answers a second copy of a request as it does a lost race, so a loss counts only once the winner is seen.
// A staged file is never deleted, since a late request may still have it ratified.
//
// Specification: "Commit Protocol" and "Writer Requirements for Catalog-managed tables".

import { compareValues } from "../../../model/types/values.js";
import { nameOf } from "../../../storage/location.js";
import { toUtf8 } from "../../../util/bytes.js";
import type { Environment } from "../../../util/environment.js";
import { StorageError, UnsupportedError } from "../../../util/errors.js";
import { warnOf } from "../../../util/events/warnings.js";
import { RelocatedError } from "../../catalog.js";
import type { FailedAttempt } from "../../format.js";
import { publish } from "../../publish.js";
import type { CatalogCommits, Proposal } from "../log/catalog-commits.js";
import { fingerprintOf } from "../log/fingerprint.js";
import { parseActions, readLogFile } from "../log/log-file.js";
import { MAX_CACHED_FILES } from "../log/log-segment.js";
import { publishedLocation, stagedLocation } from "../log/log.js";
import { CATALOG_MANAGED } from "../metadata/catalog-managed.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { parseCommit } from "../snapshot/log-replay.js";
import type { DeltaSnapshot } from "../snapshot/snapshot.js";
import { publishRatified } from "./publishing.js";

/** A commit's file, for one version. */
interface Draft {
  readonly version: number;
  readonly location: string;
  readonly bytes: Uint8Array;
  isWritten: boolean;
}

/** Throws unless a commit that leaves the table with this metadata keeps it catalog-managed. */
export function assertStaysManaged({ features, inCommitTimestampsFrom }: Metadata): void {
  if (!features.has(CATALOG_MANAGED)) {
    throw new UnsupportedError('The catalog manages this table, but its log lacks the table feature "catalogManaged".');
  }
  if (inCommitTimestampsFrom === undefined) {
    throw new UnsupportedError("A table that its catalog manages needs delta.enableInCommitTimestamps to be true.");
  }
}

/** The attempts of one change. */
export class CatalogCommit {
  readonly #ratified: CatalogCommits;
  readonly #environment: Environment;
  #draft: Draft | undefined;

  constructor(ratified: CatalogCommits, environment: Environment) {
    this.#ratified = ratified;
    this.#environment = environment;
  }

  /** Tries to commit the version after `head`. `text` builds the commit's content, once for each version. */
  async attempt(head: DeltaSnapshot, text: () => string): Promise<{ state: DeltaSnapshot } | FailedAttempt> {
    const { log } = head;
    const draft = this.#draftAfter(head, text);
    const { version, location, bytes } = draft;
    // Parse the commit before proposing it, so that Varve never writes a commit that it would refuse to read.
    const parsed = parseCommit(location, parseActions(log, location, bytes), MAX_CACHED_FILES);
    const unwritten = await write(head, draft);
    if (unwritten) return unwritten;
    const file = await log.store.stat(location);
    if (!file) throw new StorageError(`${location} was removed before the catalog could ratify it.`);
    const state = head.advance(parsed, fingerprintOf(location, bytes, file));
    const answer = await this.#ratify(head, {
      version,
      timestamp: state.timestamp,
      file: { name: nameOf(location), size: file.size, modifiedAt: file.modifiedAt },
      actions: parsed.actions,
      previous: version > 0 ? head.metadata.metaData : undefined,
    });
    const failure = answer && (await this.#verify(answer, head, draft));
    if (failure) return failure;
    // The commit stands. From here on, a failure must not fail the call.
    await publishRatified(log, version).catch(warnOf(log.emit, "COMMIT_NOT_PUBLISHED", log.root));
    return { state };
  }

  #draftAfter({ log, version: previous }: DeltaSnapshot, text: () => string): Draft {
    const version = previous + 1;
    if (this.#draft?.version === version) return this.#draft;
    // Version 0 is not staged. Until the catalog creates the table, no other client knows its folder.
    const location = version === 0 ? publishedLocation(log, 0) : stagedLocation(log, version, this.#environment.uuid());
    return (this.#draft = { version, location, bytes: toUtf8(text()), isWritten: false });
  }

  async #ratify({ log, version }: DeltaSnapshot, proposal: Proposal): Promise<FailedAttempt | undefined> {
    const { catalog } = this.#ratified;
    let answer = await catalog.ratify(proposal);
    if (answer === "backlog") {
      await publishRatified(log, version);
      answer = await catalog.ratify(proposal);
    }
    if (answer === "backlog") throw new StorageError("The catalog takes no more commits, although all are published.");
    if ("outcome" in answer) return answer;
    this.#ratified.learn(answer);
    const name = answer.unpublished[proposal.version - (answer.newest - answer.unpublished.length) - 1];
    if (answer.newest >= proposal.version && (name ?? proposal.file.name) === proposal.file.name) return undefined;
    return { outcome: "unknown", cause: new StorageError("The catalog accepted the commit, but does not list it.") };
  }

  /** Undefined if the draft has been ratified in spite of the failure. */
  async #verify(failure: FailedAttempt, head: DeltaSnapshot, draft: Draft): Promise<FailedAttempt | undefined> {
    try {
      return (await this.#isRatified(head, draft)) ? undefined : failure;
    } catch (cause) {
      // If another table has the name, that explains the refusal.
      return failure.outcome === "unknown" || cause instanceof RelocatedError ? failure : { outcome: "unknown", cause };
    }
  }

  async #isRatified({ log }: DeltaSnapshot, { version, location, bytes }: Draft): Promise<boolean> {
    if ((await this.#ratified.newest()) < version) return false;
    const staged = this.#ratified.stagedLocation(log.folder, version);
    if (staged) return staged === location;
    // The bytes contain the commit's id.
    return compareValues(await readLogFile(log, publishedLocation(log, version)), bytes) === 0;
  }
}

async function write({ log }: DeltaSnapshot, draft: Draft): Promise<FailedAttempt | undefined> {
  const { version, location, bytes, isWritten } = draft;
  if (isWritten) return undefined;
  if (version > 0) await log.store.put(location, bytes);
  const failure = version === 0 ? await publish(log.store, location, bytes) : undefined;
  if (failure?.outcome === "lost") throw new StorageError(`The catalog chose ${log.root}, which holds another table.`);
  draft.isWritten = !failure;
  return failure;
}
