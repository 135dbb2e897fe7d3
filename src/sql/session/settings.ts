import { InputError, quoted, UnsupportedError } from "../../util/errors.js";

const OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode";
const RETENTION_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled";

/**
 * The values that each setting accepts. If they all mean the same, the setting only confirms what Varve always does.
 */
const CHOICES = new Map<string, readonly string[]>([
  [OVERWRITE_MODE, ["static", "dynamic"]],
  [RETENTION_CHECK, ["true", "false"]],
  ["spark.sql.session.timeZone", ["utc", "etc/utc", "gmt", "z", "+00:00"]],
  ["spark.sql.caseSensitive", ["false"]],
  ["spark.sql.ansi.enabled", ["true"]],
  ["spark.sql.storeAssignmentPolicy", ["ansi"]],
  ["spark.databricks.delta.schema.autoMerge.enabled", ["false"]],
]);

/** These tune how Spark divides its work, and cannot change a result. */
const TUNING = new RegExp(
  `^spark\\.(${[
    String.raw`default\.parallelism`,
    String.raw`sql\.(shuffle\.partitions|autoBroadcastJoinThreshold|broadcastTimeout|join\.preferSortMergeJoin)`,
    String.raw`sql\.(adaptive|cbo|codegen)\.[\w.]+`,
    String.raw`sql\.files\.(maxPartitionBytes|openCostInBytes|minPartitionNum|maxPartitionNum)`,
    String.raw`sql\.optimizer\.dynamicPartitionPruning\.enabled`,
    String.raw`databricks\.delta\.(optimizeWrite|autoCompact)\.enabled`,
  ].join("|")})$`,
);

/** What SET has set. */
export class Settings {
  readonly values = new Map<string, string>();

  /** Whether INSERT OVERWRITE replaces only the partitions that it has rows for. Undefined if that is not set. */
  get dynamicOverwrite(): boolean | undefined {
    const mode = this.values.get(OVERWRITE_MODE);
    return mode === undefined ? undefined : mode.toLowerCase() === "dynamic";
  }

  get allowsShortVacuum(): boolean {
    return this.values.get(RETENTION_CHECK)?.toLowerCase() === "false";
  }

  set(key: string, value: string): void {
    const choices = CHOICES.get(this.check(key));
    if (choices && !choices.includes(value.toLowerCase()))
      throw new InputError(`The setting ${key} can be ${choices.join(" or ")}, and not ${quoted(value)}.`);
    this.values.set(key, value);
  }

  /** Refuses a setting that Varve would have to ignore although it could change a result. */
  check(key: string): string {
    if (CHOICES.has(key) || TUNING.test(key)) return key;
    throw new UnsupportedError(
      `The setting ${quoted(key)} is not supported. Beside those that only tune Spark, there are: ${[...CHOICES.keys()].join(", ")}.`,
    );
  }
}
