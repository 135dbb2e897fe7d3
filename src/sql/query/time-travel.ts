import { CorruptTableError, InputError, quoted, UnsupportedError } from "../../util/errors.js";
import type { Table } from "../../table/table.js";
import type { At } from "../../table/shared/time-travel.js";
import { Cursor } from "../tokens/cursor.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Token } from "../tokens/token.js";
import { tokenize } from "../tokens/tokens.js";
import { parseTravel, type Travel } from "../parser/travel.js";
import { currentSignal } from "../../storage/cancellation.js";

/**
 * Removes the time-travel clauses from a query, since DuckDB cannot parse them. Each is keyed by the token before it.
 */
export function extractTravel(tokens: readonly Token[]): { rest: Token[]; travels: Map<Token, Travel> } {
  const cursor = new Cursor(tokens);
  const rest: Token[] = [];
  const travels = new Map<Token, Travel>();
  while (!cursor.done) {
    const first = cursor.peek()!;
    const travel = first.kind === "hint" ? parseHint(cursor.take()) : parseTravel(cursor);
    const table = rest.at(-1);
    if (travel && (!table || travels.has(table)))
      throw withPosition(new InputError("Give one version, straight after a table's name."), first.start);
    if (travel) travels.set(table!, travel);
    else if (first.kind !== "hint") rest.push(cursor.take());
  }
  return { rest, travels };
}

const OPTIONS: Readonly<Record<string, (text: string) => At>> = {
  "snapshot-id": (snapshotId) => ({ snapshotId }),
  "as-of-timestamp": (text) => ({ timestamp: /^\d+$/.test(text) ? Number(text) : text }),
  branch: (ref) => ({ ref }),
  tag: (ref) => ({ ref }),
};

/** Flink's `OPTIONS('snapshot-id'='...')`. Any other hint is advice, which can be ignored. */
function parseHint(hint: Token): Travel | undefined {
  if (!/^\s*options\b/i.test(hint.value as string)) return undefined;
  const shift = (token: Token): Token => ({
    ...token,
    start: token.start + hint.start + 3,
    end: token.end + hint.start + 3,
  });
  const cursor = new Cursor(
    tokenize(hint.value as string)
      .flat()
      .map(shift),
  );
  cursor.expect("OPTIONS");
  const travel = cursor.parenthesized(() => {
    const key = String(cursor.constant());
    if (!Object.hasOwn(OPTIONS, key)) {
      throw withPosition(
        new UnsupportedError(`The option ${quoted(key)} is not supported. Use ${Object.keys(OPTIONS).join(", ")}.`),
        hint.start,
      );
    }
    cursor.expect("=");
    return OPTIONS[key]!(String(cursor.constant()));
  });
  cursor.end();
  return travel;
}

/** A number is a snapshot id if the table has such a snapshot, and else a version. */
export async function resolveTravel(table: Table, travel: Travel): Promise<At> {
  if (!("number" in travel)) return travel;
  const snapshotId = travel.number;
  if (!Number.isSafeInteger(Number(snapshotId))) return { snapshotId };
  return table.snapshot({ snapshotId, signal: currentSignal() }).then(
    () => ({ snapshotId }),
    (error: unknown) => {
      // If the newest metadata is damaged, no id can be looked up, but an earlier version may still be read.
      if (error instanceof InputError || error instanceof CorruptTableError) return { version: Number(snapshotId) };
      throw error;
    },
  );
}
