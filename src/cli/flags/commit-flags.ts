import { InvalidArgumentError, Option, type Command } from "commander";
import type { AppVersion } from "../../model/table/change.js";
import { ISOLATION_LEVELS } from "../../model/table/configuration.js";
import type { CommitOptions } from "../../table/shared/options.js";
import { keyValue } from "../arguments.js";

export interface CommitFlags extends Pick<CommitOptions, "txn" | "isolation" | "userMetadata"> {
  readonly branch?: string;
}

/** Adds the `CommitFlags` to a command that changes rows. */
export function withCommit(command: Command): Command {
  return command
    .option("--txn <app=version>", "do nothing if the table has this version of the application, or a later one", txn)
    .addOption(
      new Option("--isolation <level>", "which concurrent commits make the write run again").choices(ISOLATION_LEVELS),
    )
    .addOption(userMetadataOption())
    .option("--branch <name>", "write to this Iceberg branch");
}

export function userMetadataOption(): Option {
  return new Option("--user-metadata <key=value>", "record this in the commit's history; can be repeated").argParser(
    keyValue,
  );
}

function txn(text: string): AppVersion {
  const [, appId, version] = /^(.+)=(\d{1,15})$/s.exec(text) ?? [];
  if (appId === undefined) throw new InvalidArgumentError("Write it as APP=VERSION, such as nightly=20240131.");
  return { appId, version: Number(version) };
}
