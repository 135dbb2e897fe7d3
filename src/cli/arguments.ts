import { Command, InvalidArgumentError, Option } from "commander";
import { DIALECTS } from "../util/sql-dialects.js";
import type { At } from "../table/shared/time-travel.js";
import { PROVIDERS } from "../formats/providers.js";
import { withConnection, type ConnectionFlags } from "./connection.js";

/** A command on one table, with `--json` and examples. */
export function tableCommand(name: string, description: string, examples: readonly string[]): Command {
  const command = new Command(name)
    .description(description)
    .argument("<table>", "the table's folder or URL, or its name in the --catalog")
    .addOption(jsonOption());
  const lines = examples.map((example) => `  varve ${name} ${example}`);
  return withConnection(command).addHelpText("after", `\nExamples:\n${lines.join("\n")}`);
}

export const jsonOption = (): Option => new Option("--json", "print one JSON object per line");

export const dialectOption = (): Option =>
  new Option("--dialect <name>", "the dialect of the SQL (default: duckdb)").choices(DIALECTS);

export const formatOption = (flags: string, description: string): Option =>
  new Option(flags, description).choices(Object.keys(PROVIDERS));

export interface Flags extends ConnectionFlags {
  readonly json?: boolean;
}

export function withAt(command: Command): Command {
  return command
    .option("--version <n>", "a version's number", wholeNumber)
    .option("--snapshot-id <id>", "an Iceberg snapshot")
    .option("--timestamp <time>", "the newest version at or before a time, such as 2024-01-31T13:45:00Z")
    .option("--time-zone <zone>", "the zone of a --timestamp that names none (default: UTC)")
    .option("--ref <name>", "an Iceberg branch or tag");
}

export function atOf({ version, snapshotId, timestamp, timeZone, ref }: At): At {
  return { version, snapshotId, timestamp, timeZone, ref };
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("It must be a whole number of at least 0.");
  return Number(text);
}

export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

/** `a,b` or the flag given twice. A comma inside brackets or quotes, as in `bucket(8, id)`, does not separate. */
export function commaList(text: string, earlier: string[] = []): string[] {
  const items = text.match(/(?:"[^"]*"|\([^)]*\)|[^,])+/g) ?? [];
  return [...earlier, ...items.map((item) => unquote(item.trim()))];
}

export function unquote(name: string): string {
  return /^".*"$/s.test(name) ? name.slice(1, -1).replaceAll('""', '"') : name;
}

export function keyValue(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const equals = text.indexOf("=");
  if (equals < 1) throw new InvalidArgumentError("Write it as KEY=VALUE.");
  return { ...earlier, [text.slice(0, equals).trim()]: text.slice(equals + 1) };
}

/** A second filter must not silently replace the first. */
export function single(text: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError("Give it once, joining conditions with AND.");
  return text;
}
