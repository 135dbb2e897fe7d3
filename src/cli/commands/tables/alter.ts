import { InvalidArgumentError } from "commander";
import type { OrganizationOptions } from "../../../model/table/organization.js";
import { commaList, keyValue, repeated, tableCommand, wholeNumber, type Flags } from "../../arguments.js";
import { openTarget } from "../../connection.js";
import { printResult } from "../../output.js";
import { withProgress } from "../../terminal.js";
import type { UserMetadata } from "../../../model/table/user-metadata.js";
import { userMetadataOption } from "../../flags/commit-flags.js";

type Pairs = Record<string, string>;

interface AlterFlags
  extends
    Flags,
    OrganizationOptions,
    Partial<
      Record<
        | "addColumn"
        | "renameColumn"
        | "widenColumn"
        | "moveColumn"
        | "setProperty"
        | "addConstraint"
        | "setComment"
        | "setDefault"
        | "setGenerated",
        Pairs
      >
    >,
    Partial<
      Record<
        "dropColumn" | "makeOptional" | "partitionBy" | "unsetProperty" | "dropConstraint" | "syncIdentity" | "feature",
        string[]
      >
    > {
  readonly formatVersion?: number;
  readonly dropFeature?: string[];
  readonly comment?: string;
  readonly userMetadata?: UserMetadata;
}

export const alterCommand = tableCommand("alter", "change columns, partitioning, constraints or properties", [
  "lake/orders --add-column note=string --add-column address.zip=int --widen-column id=long",
  "lake/orders --set-property delta.columnMapping.mode=name --rename-column customer=buyer",
  "lake/orders --add-constraint 'positive=amount > 0'",
  "lake/orders --partition-by 'hour(placed_at)' --format-version 3",
])
  .option("--add-column <column=type>", "add a column; this and the other flags can be repeated", pair)
  .option("--rename-column <column=name>", "rename a column", pair)
  .option("--drop-column <columns>", "drop columns", commaList)
  .option("--widen-column <column=type>", "give a column a wider type", pair)
  .option("--make-optional <columns>", "remove NOT NULL from columns", commaList)
  .option("--move-column <column=place>", "put a column 'first' or 'after:OTHER'", place)
  .option("--set-comment <column=text>", "give a column a comment; an empty one removes it", pair)
  .option("--set-default <column=sql>", "give a column a default; an empty one removes it", pair)
  .option(
    "--set-generated <column=how>",
    "on Delta, 'always as (SQL)' or 'always as identity'; an empty value removes it",
    pair,
  )
  .option("--sync-identity <columns>", "move the next identity values beyond those that were inserted", commaList)
  .option("--comment <text>", "give the table a comment; '' removes it")
  .option("--partition-by <columns>", "on Iceberg, the partitioning of new files; '' for none", commaList)
  .option("--cluster-by <columns>", "on Delta, the columns by which optimize clusters; '' for none", commaList)
  .option("--sort-by <columns>", "on Iceberg, the sort order of new files; '' for none", commaList)
  .option("--identifier-fields <columns>", "on Iceberg, the default key of merge; '' for none", commaList)
  .option("--set-property <key=value>", "set a property", pair)
  .option("--unset-property <key>", "remove a property", repeated)
  .option("--add-constraint <name=sql>", "on Delta, add a CHECK constraint in Spark's SQL", pair)
  .option("--drop-constraint <name>", "drop a CHECK constraint", repeated)
  .option("--format-version <n>", "on Iceberg, upgrade the format version", wholeNumber)
  .option("--feature <names>", "on Delta, add table features to the protocol", commaList)
  .addOption(userMetadataOption())
  .option(
    "--drop-feature <names>",
    "on Delta, take table features out of the protocol; not with other changes",
    commaList,
  )
  .action(async (location: string, flags: AlterFlags) => {
    const { moveColumn: move, formatVersion, feature: features } = flags;
    const moves = Object.entries(move ?? {}).map(
      ([column, to]) => [column, to === "first" ? to : { after: to.slice(AFTER.length) }] as const,
    );
    const changes = {
      addColumns: flags.addColumn,
      renameColumns: flags.renameColumn,
      dropColumns: flags.dropColumn,
      widenColumns: flags.widenColumn,
      makeOptional: flags.makeOptional,
      moveColumns: move && Object.fromEntries(moves),
      setComments: flags.setComment,
      setDefaults: emptyAsNull(flags.setDefault),
      setGenerated: emptyAsNull(flags.setGenerated),
      syncIdentity: flags.syncIdentity,
      comment: flags.comment,
      partitionBy: flags.partitionBy,
      clusterBy: flags.clusterBy,
      sortBy: flags.sortBy,
      identifierFields: flags.identifierFields,
      setProperties: flags.setProperty,
      unsetProperties: flags.unsetProperty,
      addConstraints: flags.addConstraint,
      dropConstraints: flags.dropConstraint,
      upgrade: formatVersion === undefined && !features ? undefined : { formatVersion, features },
    };
    const alters = Object.values(changes).some((change) => change !== undefined);
    const { dropFeature: dropped = [] } = flags;
    if (dropped.length > 0 && (alters || flags.userMetadata !== undefined)) {
      alterCommand.error("error: --drop-feature makes commits of its own, and cannot go with other changes");
    }
    if (!alters && dropped.length === 0) {
      alterCommand.error("error: give at least one change, such as --add-column note=string");
    }
    const [table] = await openTarget(location, flags);
    for (const name of dropped) {
      await printResult(await withProgress((work) => table.dropFeature(name, work)), flags.json);
    }
    if (!alters) return;
    await printResult(
      await withProgress((work) => table.alter(changes, { ...work, userMetadata: flags.userMetadata })),
      flags.json,
    );
  });

const AFTER = "after:";

function emptyAsNull(pairs: Pairs | undefined): Record<string, string | null> | undefined {
  return pairs && Object.fromEntries(Object.entries(pairs).map(([column, text]) => [column, text || null]));
}

function pair(text: string, earlier: Pairs = {}): Pairs {
  const pairs = keyValue(text, earlier);
  if (Object.keys(pairs).length === Object.keys(earlier).length) throw new InvalidArgumentError("It is named twice.");
  return pairs;
}

function place(text: string, earlier?: Pairs): Pairs {
  if (!/^[^=]+=(first$|after:.)/s.test(text)) {
    throw new InvalidArgumentError("Write it as COLUMN=first or COLUMN=after:OTHER.");
  }
  return pair(text, earlier);
}
