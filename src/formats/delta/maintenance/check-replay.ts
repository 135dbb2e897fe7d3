import { UnsupportedError } from "../../../util/errors.js";
import {
  damage,
  unlessCorrupt,
  type MetadataCheck,
  type CheckedVersion,
  type Finding,
  type VersionRange,
  type UsedFile,
} from "../../check.js";
import { isFileAction, logicalKey, type Action, type FileAction } from "../log/actions.js";
import type { Totals } from "../log/checksums.js";
import { DeltaFile } from "../snapshot/data-file.js";
import { applyActions, type NonFileActions } from "../metadata/header.js";
import type { Log } from "../log/log.js";
import { metadataOf } from "../metadata/metadata.js";
import { setting, validProperties } from "../metadata/properties.js";
import type { Metadata } from "../metadata/table-configuration.js";
import { loadVector, vectorFileOf } from "../snapshot/deletion-vectors.js";

/** One `add` action, and the versions in which its file is live. */
interface FileLifetime {
  readonly add: FileAction;
  readonly span: VersionRange;
  readonly file: DeltaFile | undefined;
  removedAt?: number;
}

/** Replays the log forwards, and records for which versions each file is live and which versions are corrupt. */
export class ReplayValidator {
  readonly #log: Log;
  readonly #now: number;
  readonly #versions: CheckedVersion[] = [];
  readonly #findings: Finding[] = [];
  readonly #lifetimes: FileLifetime[] = [];
  readonly #live = new Map<string, FileLifetime>();
  readonly #seen = new Set<string>();
  /** Ranges of versions that cannot be read, and that no later checkpoint has replaced yet. */
  #open: VersionRange[] = [];
  #header: NonFileActions | undefined;
  #metadata: Metadata | undefined;
  #bytes = 0;

  constructor(log: Log, now: number) {
    this.#log = log;
    this.#now = now;
  }

  /** Whether the current version builds on no corrupt log file. */
  get sound(): boolean {
    return this.#open.length === 0;
  }

  begin(version: number): void {
    this.#versions.push({ version });
  }

  note(finding: Finding): void {
    this.#findings.push(finding);
  }

  /** Reports corruption that affects the current version, and every later one up to the next checkpoint. */
  reportUnreadable(file: string, message: string, remedy?: string): void {
    const span = this.#fromHere();
    this.#open.push(span);
    this.note(damage(file, message, [span], remedy));
  }

  hasSeen(location: string): boolean {
    return this.#seen.has(location);
  }

  liveFiles(): FileAction[] {
    return Array.from(this.#live.values(), ({ add }) => add);
  }

  totals(): Totals {
    return { files: this.#live.size, bytes: this.#bytes, tableId: this.#header?.metaData.record.id };
  }

  differsInConfiguration(actions: readonly Action[]): boolean {
    const stored = actions.find((action) => action.kind === "metaData")?.record;
    const [ours, theirs] = [this.#header?.metaData.record, stored].map((it) => [
      it?.id,
      it?.schemaString,
      it?.partitionColumns ?? [],
      Object.entries(it?.configuration ?? {})
        .map((entry) => JSON.stringify(entry))
        .sort(),
    ]);
    return stored !== undefined && JSON.stringify(ours) !== JSON.stringify(theirs);
  }

  async apply(actions: readonly Action[], origin: string): Promise<void> {
    await this.#define(actions, origin);
    for (const action of actions.filter(isFileAction)) {
      const lifetime = this.#live.get(action.location);
      if (lifetime && (action.kind === "add" || logicalKey(lifetime.add) === logicalKey(action))) {
        this.#end(lifetime, action.record.deletionTimestamp ?? 0);
      }
      if (action.kind === "add") await this.#start(action);
    }
  }

  /** Replaces the replayed state with the contents of a checkpoint of the current version. */
  async restart(actions: readonly Action[], origin: string): Promise<void> {
    for (const span of this.#open.splice(0)) span.last = this.#versions.length - 2;
    this.#header = undefined;
    await this.#define(actions, `The checkpoint ${origin}`, origin);
    const files = actions.filter(isFileAction);
    const adds = new Map(files.filter(({ kind }) => kind === "add").map((add) => [add.location, add]));
    for (const { location } of files) this.#seen.add(location);
    for (const [location, lifetime] of this.#live) {
      const add = adds.get(location);
      const same = add && add.record.size === lifetime.add.record.size && logicalKey(add) === logicalKey(lifetime.add);
      if (same) adds.delete(location);
      // If the log has faults, a lost commit may have removed the file long ago, so treat its retention as over.
      else this.#end(lifetime, this.#findings.length > 0 ? 0 : undefined);
    }
    for (const add of adds.values()) await this.#start(add);
  }

  finish(): MetadataCheck {
    for (const span of this.#open) span.last = this.#versions.length - 1;
    for (const { span } of this.#live.values()) span.last = this.#versions.length - 1;
    const properties = validProperties(this.#metadata?.configuration.properties ?? {});
    const cutoff = this.#now - setting(properties, "delta.deletedFileRetentionDuration");
    const files = this.#lifetimes.flatMap(({ add, span, file, removedAt }): UsedFile[] => {
      const { origin, location, record } = add;
      const released = removedAt === undefined ? undefined : removedAt <= cutoff ? "due" : "early";
      const common = { origin, spans: [span], released } as const;
      const data = file && { file, configuration: file.metadata.configuration };
      const used: UsedFile = { ...common, location, size: record.size!, data };
      const vector = record.deletionVector;
      if (!vector || !file) return [used];
      const stored = vectorFileOf(this.#log.root, add) ?? origin;
      return [used, { ...common, location: stored, verify: () => loadVector(this.#log, vector, origin, file.rows) }];
    });
    return { versions: this.#versions, findings: this.#findings, files };
  }

  async #define(actions: readonly Action[], source: string, file = source): Promise<void> {
    try {
      await unlessCorrupt(
        () => {
          this.#header = applyActions(this.#header, actions, source);
          this.#metadata = metadataOf(this.#header, this.#metadata);
        },
        (message) => this.sound && this.reportUnreadable(file, message),
      );
    } catch (error) {
      // A feature that Varve lacks may have been dropped since. If not, loading the newest version says so.
      if (!(error instanceof UnsupportedError)) throw error;
      this.#metadata = undefined;
    }
  }

  async #start(add: FileAction): Promise<void> {
    const span = this.#fromHere();
    const [log, metadata] = [this.#log, this.#metadata];
    const file = await unlessCorrupt(
      () => {
        // This throws on a corrupt deletion vector descriptor. Call it now, because `finish` could not report that.
        vectorFileOf(log.root, add);
        return metadata && new DeltaFile(log, metadata, add);
      },
      (message) => this.note(damage(add.origin, message, [span])),
    );
    const lifetime = { add, span, file };
    this.#lifetimes.push(lifetime);
    this.#live.set(add.location, lifetime);
    this.#seen.add(add.location);
    this.#bytes += add.record.size!;
  }

  #end(lifetime: FileLifetime, removedAt: number | undefined): void {
    lifetime.span.last = this.#versions.length - 2;
    lifetime.removedAt = removedAt;
    this.#live.delete(lifetime.add.location);
    this.#bytes -= lifetime.add.record.size!;
  }

  #fromHere(): VersionRange {
    return { first: this.#versions.length - 1, last: this.#versions.length - 1 };
  }
}
