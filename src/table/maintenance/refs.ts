import type { PreparedCommit, Refs } from "../../formats/format.js";
import type { RefEdit, RefInfo, RefType, Retention, RetentionChanges } from "../../formats/refs.js";
import { ConflictError, InputError, quoted, UnsupportedError } from "../../util/errors.js";
import { checkKeys } from "../../util/known-keys.js";
import { publishCommit } from "../../transaction/commit.js";
import { Retries } from "../../transaction/retries.js";
import { checkBoolean } from "../../util/setting-checks.js";
import { withCommitter, type TableContext } from "../shared/context.js";
import { toSelector, type At } from "../shared/time-travel.js";
import { CommitEvents } from "../../transaction/commit-events.js";
import type { SignalOptions } from "../shared/options.js";
import type { AnyVersion } from "../shared/version.js";

/** A branch or tag, and the version that it names. */
export interface Ref extends Omit<RefInfo, "timestamp"> {
  /** When that version was committed. */
  readonly timestamp: Date;
}

/** Where a new branch starts, and how long expiry keeps it. */
export interface BranchOptions<Version extends AnyVersion = number> extends Retention, SignalOptions {
  /** The version that the branch or tag points to. By default the newest. */
  readonly at?: At<Version>;
  /**
   * If a ref of this name and kind exists, moves it instead of failing. The ref keeps the retention limits that are not
   * given.
   */
  readonly replace?: boolean;
}

/** Which version a new tag names, and how long expiry keeps it. */
export type TagOptions<Version extends AnyVersion = number> = Pick<
  BranchOptions<Version>,
  "at" | "replace" | "maxRefAgeMs" | "signal"
>;

/** The most that each limit may be. */
const LIMITS = {
  maxRefAgeMs: Number.MAX_SAFE_INTEGER,
  maxSnapshotAgeMs: Number.MAX_SAFE_INTEGER,
  minSnapshotsToKeep: 2 ** 31 - 1,
};
const MAX_NAME_LENGTH = 255;

export async function listRefs(context: TableContext): Promise<Ref[]> {
  return (await refsOf(context).list()).map((ref) => ({ ...ref, timestamp: new Date(ref.timestamp) }));
}

export function onBranch(context: TableContext, name: string): TableContext {
  const format = refsOf(context).onBranch(checkName(name));
  return withCommitter(
    { ...context, format, main: context.main ?? context, branch: name },
    context.turns.onBranch(name),
  );
}

export function createRef(
  context: TableContext,
  type: RefType,
  name: string,
  options: BranchOptions<AnyVersion>,
): Promise<void> {
  checkKeys(options, ["at", "replace", ...Object.keys(LIMITS), "signal"], `a ${type}`);
  const { at = {}, replace = false, signal, ...retention } = options;
  checkBoolean(replace, "replace");
  checkLimits(retention);
  // Such names are awkward in every engine, and `__proto__` cannot be the key of an ordinary object.
  if (checkName(name).length > MAX_NAME_LENGTH || /\p{Cc}|^\s|\s$|^__proto__$/u.test(name)) {
    throw new InputError(
      `${quoted(name)} cannot name a ${type}: use up to ${MAX_NAME_LENGTH} printable characters, with no space at either end.`,
    );
  }
  return editRef(context, { kind: replace ? "replace" : "create", type, name, at: toSelector(at), retention }, signal);
}

export function setRetention(
  context: TableContext,
  name: string,
  options: RetentionChanges & SignalOptions,
): Promise<void> {
  checkKeys(options, [...Object.keys(LIMITS), "signal"], "retention");
  const { signal, ...retention } = options;
  checkLimits(retention);
  return editRef(context, { kind: "retain", name, retention }, signal);
}

export async function editRef(context: TableContext, edit: RefEdit, signal?: AbortSignal): Promise<void> {
  checkName(edit.name);
  if (edit.kind === "fast-forward" && typeof edit.to !== "bigint") checkName(edit.to);
  const refs = refsOf(context);
  const events = new CommitEvents(context, context.format.root);
  const turn = context.turns.begin(events, { signal });
  try {
    const commit = () => commitEdit(context, refs, edit, new Retries(context.environment, events, turn), signal);
    const mustNotLose = Number.isFinite(context.options.retry?.maxAttempts);
    await context.runtime.gates.use(context.format.root, (gate) => gate.write({ signal, mustNotLose }, commit));
    if (edit.kind === "drop") context.onCommit?.("dropped-ref");
  } finally {
    await turn.end();
  }
}

/** Commits through `publishCommit`, so that an unknown outcome is resolved by the commit's id. */
async function commitEdit(
  { format, environment, options }: TableContext,
  refs: Refs,
  edit: RefEdit,
  retries: Retries,
  signal: AbortSignal | undefined,
): Promise<void> {
  const id = environment.uuid();
  const planned = refs.prepare(edit, id);
  // An edit that finds the ref already as asked writes nothing, and gives back the head that it was tried on.
  let triedOn: unknown;
  const prepared: PreparedCommit = { ...planned, attempt: (head) => planned.attempt((triedOn = head)) };
  const checker = { check: () => undefined };
  const operation = "refs";
  const { events } = retries;
  for (;;) {
    const base = await format.load();
    retries.configure(options.retry, base.writeSettings("alter").retry);
    const tables = [{ operation, events, format, base, prepared, checker }];
    const published = await publishCommit({ id, tables, retries, signal });
    const result = "rule" in published ? published : published[0]!;
    if (result === triedOn) return;
    const { attempts } = retries;
    if (!("rule" in result)) {
      const { version, snapshotId } = result;
      return events.committed(operation, { version, snapshotId, commitId: id, attempts });
    }
    events.lost(operation, result, attempts);
    if (!retries.mayRetry()) {
      throw new ConflictError(`Gave up on changing ${quoted(edit.name)}, as other writers kept committing first.`);
    }
    await retries.pause(signal);
  }
}

function refsOf({ format }: TableContext): Refs {
  if (format.refs) return format.refs;
  throw new UnsupportedError(`The ${format.name} format has no branches or tags. Iceberg has them.`);
}

function checkName(name: string): string {
  if (typeof name === "string" && name !== "") return name;
  throw new InputError("The name of a branch or tag must be text, and not empty.");
}

function checkLimits(retention: RetentionChanges): void {
  for (const key of Object.keys(LIMITS) as (keyof Retention)[]) {
    const value = retention[key] ?? 1;
    if (!(Number.isInteger(value) && value >= 1 && value <= LIMITS[key])) {
      throw new InputError(`${key} must be a whole number from 1 to ${LIMITS[key]}.`);
    }
  }
}
