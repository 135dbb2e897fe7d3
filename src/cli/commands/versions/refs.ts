import { InvalidArgumentError, Option, type Command } from "commander";
import type { RefType, Retention } from "../../../formats/refs.js";
import { InputError, quoted } from "../../../util/errors.js";
import { formatAge, parseAge } from "../../../table/shared/duration.js";
import type { Table } from "../../../table/table.js";
import type { At } from "../../../table/shared/time-travel.js";
import { tableCommand, wholeNumber, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { printGrid } from "../../grid.js";
import { jsonLine } from "../../output.js";
import { interruption as signal, print, printable } from "../../terminal.js";
import { resolveAt, withAtArgument } from "../../flags/version-argument.js";

/** A limit is a number, or `default` for the table's own. */
type Limit = number | "default";

interface RefFlags extends Flags, At {
  readonly drop?: boolean;
  readonly replace?: boolean;
  readonly maxRefAge?: Limit;
  readonly maxSnapshotAge?: Limit;
  readonly minSnapshotsToKeep?: Limit;
}

export const refsCommand = tableCommand("refs", "list an Iceberg table's branches and tags", ["lake/orders"]).action(
  async (location: string, flags: Flags) => {
    const [table, { json }] = await openTarget(location, flags);
    const refs = await table.refs({ signal });
    if (json) return print(refs.map(jsonLine).join(""));
    const rows = refs.map((ref) => ({
      ...ref,
      snapshot: ref.snapshotId,
      "max ref age": ref.maxRefAgeMs && formatAge(ref.maxRefAgeMs),
      "max snapshot age": ref.maxSnapshotAgeMs && formatAge(ref.maxSnapshotAgeMs),
      "min snapshots": ref.minSnapshotsToKeep,
    }));
    const limits = (["max ref age", "max snapshot age", "min snapshots"] as const).filter((name) =>
      rows.some((row) => row[name] !== undefined),
    );
    await printGrid(["name", "type", "version", "timestamp", "snapshot", ...limits], rows);
  },
);

export const branchCommand = refCommand("branch", [
  "lake/orders audit",
  "lake/orders audit --max-snapshot-age 7d --min-snapshots-to-keep 5",
  "lake/orders audit --drop",
])
  .option("--max-snapshot-age <age>", "let expire remove the branch's snapshots once they are this old", limit(age))
  .option("--min-snapshots-to-keep <n>", "keep this many of the branch's snapshots, however old", limit(wholeNumber));

export const tagCommand = refCommand("tag", ["lake/orders before-import", "lake/orders january 41 --max-ref-age 365d"]);

export const fastForwardCommand = tableCommand("fast-forward", "publish an Iceberg branch: move main up to it", [
  "lake/orders audit",
  "lake/orders audit --branch staging",
])
  .argument("<to>", "the branch or tag to catch up with")
  .option("--branch <name>", "the branch that moves", "main")
  .action(async (location: string, to: string, { branch, ...flags }: Flags & { branch: string }) => {
    const [table, { json }] = await openTarget(location, flags);
    await table.fastForward(branch, to, { signal });
    await printRef(table, branch, json);
  });

function refCommand(type: RefType, examples: readonly string[]): Command {
  const command = tableCommand(type, `create or drop an Iceberg ${type}, or change its retention`, examples);
  return withAtArgument(command.argument("<name>", `the ${type}'s name`))
    .addOption(
      new Option("--drop", `drop the ${type}`).conflicts([
        "replace",
        "maxRefAge",
        "maxSnapshotAge",
        "minSnapshotsToKeep",
      ]),
    )
    .option("--replace", `move the ${type} if it exists`)
    .option("--max-ref-age <age>", `let expire drop the ${type} at this age, such as 30d, or "default"`, limit(age))
    .action(async (location: string, name: string, text: string | undefined, flags: RefFlags) => {
      const [table] = await openTarget(location, flags);
      const at = await resolveAt(table, text, flags);
      const isPlaced = Object.values(at).some((value) => value !== undefined);
      const existing = (await table.refs({ signal })).find((ref) => ref.name === name);
      if (existing && existing.type !== type)
        throw new InputError(`${quoted(name)} is a ${existing.type}, not a ${type}.`);
      if (flags.drop) {
        if (isPlaced) throw new InputError("--drop takes no version.");
        await table.dropRef(name, { signal });
        const said = `Dropped the ${type} ${printable(name)}, which was at version ${existing?.version}.\n`;
        return print(flags.json ? jsonLine({ ...existing, dropped: true }) : said);
      }
      const changesRetention = Object.values(retentionOf(flags, null)).some((value) => value !== undefined);
      if (existing && !isPlaced && !flags.replace && changesRetention)
        await table.setRetention(name, { ...retentionOf(flags, null), signal });
      else
        await table[type === "tag" ? "createTag" : "createBranch"](name, {
          at,
          replace: flags.replace,
          ...retentionOf(flags, undefined),
          signal,
        });
      await printRef(table, name, flags.json);
    });
}

function retentionOf<Unset>(flags: RefFlags, unset: Unset): Record<keyof Retention, number | undefined | Unset> {
  const valueOf = (given: Limit | undefined) => (given === "default" ? unset : given);
  return {
    maxRefAgeMs: valueOf(flags.maxRefAge),
    maxSnapshotAgeMs: valueOf(flags.maxSnapshotAge),
    minSnapshotsToKeep: valueOf(flags.minSnapshotsToKeep),
  };
}

async function printRef(table: Table, name: string, json: boolean | undefined): Promise<void> {
  for (const ref of (await table.refs()).filter((candidate) => candidate.name === name)) {
    await print(json ? jsonLine(ref) : `The ${ref.type} ${printable(name)} is at version ${ref.version}.\n`);
  }
}

function limit(parse: (text: string) => number): (text: string) => Limit {
  return (text) => (text === "default" ? text : parse(text));
}

function age(text: string): number {
  const milliseconds = parseAge(text);
  if (milliseconds === undefined) throw new InvalidArgumentError("Write it as 30d, 12h or 30m.");
  return milliseconds;
}
