import { fromUtf8 } from "../../../util/bytes.js";
import { messageOf } from "../../../util/errors.js";
import { parseJson } from "../../codecs/json.js";
import { isObject, toAction, type Action, type RecordOf } from "./actions.js";
import { ownVersion, missingActions } from "./commit-counts.js";
import { UnreadableLogError, type Log } from "./log.js";

const MAX_LOG_FILE_BYTES = 2 ** 30;
const MAX_ACTION_BYTES = 64 * 2 ** 20;

const NEWLINE = 0x0a;
const FILE_ACTION = /^\{"(add|remove)":/;
const COMMIT = /\/(\d{20})(?:\.[0-9a-f-]{36})?\.json$/;
const FIRST_READ_BYTES = 2 ** 16;

/** The bytes of a commit, a compaction or a JSON checkpoint. */
export async function readLogFile(log: Log, location: string, size?: number): Promise<Uint8Array> {
  if (size === undefined) {
    const start = await log.store.read(location, { offset: 0, length: FIRST_READ_BYTES });
    if (start && start.length < FIRST_READ_BYTES) return start;
    size = (await log.store.stat(location))?.size ?? 0;
  }
  if (size > MAX_LOG_FILE_BYTES) {
    throw new UnreadableLogError(location, `it is larger than the limit of ${MAX_LOG_FILE_BYTES} bytes`);
  }
  const bytes = await log.store.read(location);
  if (!bytes) throw new UnreadableLogError(location);
  return bytes;
}

/** The actions of a JSON log file, in the order of `parseActions`. */
export async function readActions(log: Log, location: string): Promise<Iterable<Action>> {
  return parseActions(log, location, await readLogFile(log, location));
}

export const actionLine = (kind: string, record: object): string => `${JSON.stringify({ [kind]: record })}\n`;

/**
 * Yields the newest action first, which is the order of replay. Only one line at a time is held as text. A truncated
 * file throws only after its last action, so a caller must consume all the actions before trusting any.
 */
export function* parseActions(log: Log, location: string, bytes: Uint8Array): Generator<Action> {
  const counts = new Map<string, number>();
  let info: RecordOf<"commitInfo"> | undefined;
  for (const action of parseLines(log, location, bytes, counts)) {
    // Only a `commitInfo` on the first line survives truncation. Lines are read backwards, so that is the last action
    // seen.
    info = action.kind === "commitInfo" ? action.record : undefined;
    yield action;
  }
  const version = COMMIT.exec(location)?.[1];
  if (!info || version === undefined) return;
  const written = ownVersion(info);
  if (written !== undefined && written !== Number(version)) {
    throw new UnreadableLogError(location, `it is the commit of version ${written}, so it has been replaced`);
  }
  const lack = missingActions(info, counts, () => parseLines(log, location, bytes));
  if (lack) throw new UnreadableLogError(location, `${lack}, so it has been cut short`);
}

/** `counts` receives the number of actions of each kind. */
function* parseLines(log: Log, location: string, bytes: Uint8Array, counts?: Map<string, number>): Generator<Action> {
  let empty = true;
  // The order in a reconciled compaction means nothing, and delta-kernel's unreconciled ones have the newest first.
  for (const text of location.endsWith(".compacted.json") ? linesForwards(bytes) : linesBackwards(bytes)) {
    const line = parseLine(location, text);
    empty &&= line === undefined;
    for (const kind in line) {
      counts?.set(kind, (counts.get(kind) ?? 0) + 1);
      const action = toAction(kind, line[kind], log.root, location);
      if (action) yield action;
    }
  }
  // A crash can leave a file with a name and no content. Reading that as a commit of nothing would lose rows.
  if (empty) throw new UnreadableLogError(location, "it is empty");
}

function* linesBackwards(bytes: Uint8Array): Generator<Uint8Array> {
  for (let end = bytes.length; end > 0;) {
    const start = bytes.lastIndexOf(NEWLINE, end - 1) + 1;
    yield bytes.subarray(start, end);
    end = start - 1;
  }
}

function* linesForwards(bytes: Uint8Array): Generator<Uint8Array> {
  for (let start = 0; start < bytes.length;) {
    const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
    yield bytes.subarray(start, end);
    start = end;
  }
}

function parseLine(location: string, bytes: Uint8Array): Record<string, unknown> | undefined {
  if (bytes.length > MAX_ACTION_BYTES) {
    throw new UnreadableLogError(location, `a line is longer than the limit of ${MAX_ACTION_BYTES} bytes`);
  }
  let line: unknown;
  try {
    const text = fromUtf8(bytes).trim();
    if (text === "") return undefined;
    // File actions are nearly all of a log and have no integers beyond 2^53, so they can use the faster built-in
    // parser.
    line = FILE_ACTION.test(text) ? JSON.parse(text) : parseJson(text, location);
  } catch (cause) {
    const reason = messageOf((cause as Error).cause ?? cause);
    throw new UnreadableLogError(location, `a line is not valid JSON (${reason})`, { cause });
  }
  if (!isObject(line)) throw new UnreadableLogError(location, "a line is not a JSON object");
  return line;
}

/** Most writers put `commitInfo` on the first line, so the rest of the file usually need not be read. */
export async function readCommitInfo(log: Log, location: string): Promise<RecordOf<"commitInfo">> {
  const find = (bytes: Uint8Array) => {
    for (const action of parseLines(log, location, bytes)) if (action.kind === "commitInfo") return action.record;
    return undefined;
  };
  const start = await log.store.read(location, { offset: 0, length: FIRST_READ_BYTES });
  if (!start) throw new UnreadableLogError(location);
  if (start.length < FIRST_READ_BYTES) return find(start) ?? {};
  const lineEnd = start.indexOf(NEWLINE);
  return (lineEnd > 1 ? find(start.subarray(0, lineEnd)) : undefined) ?? find(await readLogFile(log, location)) ?? {};
}
