import type { Command } from "commander";
import { InputError, quoted, UnsupportedError } from "../../util/errors.js";
import type { Table } from "../../table/table.js";
import type { At } from "../../table/shared/time-travel.js";
import { interruption } from "../terminal.js";
import { atOf, withAt } from "../arguments.js";

/** Adds an optional argument that names a version, and the flags that can name one instead. */
export function withAtArgument(command: Command): Command {
  return withAt(command.argument("[at]", "a version's number, a snapshot id, a time, or a tag or branch"));
}

/** The version that an argument or the flags name. `flags` is absent for a command that has no such flags. */
export async function resolveAt(table: Table, text: string | undefined, flags?: At): Promise<At> {
  const at = atOf(flags ?? {});
  if (text === undefined) return at;
  if ((at.version ?? at.snapshotId ?? at.timestamp ?? at.ref) !== undefined) {
    throw new InputError(`Name the version once: by ${quoted(text)} or by a flag.`);
  }
  const isNumber = /^\d+$/.test(text);
  if (!isNumber && !/^\d{4}-\d\d-\d\d($|[T ])/.test(text)) return { ref: text };
  const refs = await table.refs({ signal: interruption }).catch((error: unknown) => {
    if (error instanceof UnsupportedError) return [];
    throw error;
  });
  const namesake = refs.find(({ name }) => name === text);
  if (namesake) {
    const advice = flags
      ? `Use --ref or ${isNumber ? "--version" : "--timestamp"}.`
      : `Give a snapshot id: the ${namesake.type}'s is ${namesake.snapshotId}, and varve history lists the others.`;
    throw new InputError(`${quoted(text)} is also the name of a ${namesake.type}. ${advice}`);
  }
  if (!isNumber) return { timestamp: text, timeZone: at.timeZone };
  // Snapshot ids are random 63-bit numbers, and no table has a million million versions.
  return text.length > 12 ? { snapshotId: text } : { version: Number(text) };
}
