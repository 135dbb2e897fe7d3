import { InputError, UnsupportedError } from "../../util/errors.js";
import type { Predicate } from "../../model/table/predicate.js";
import { fieldsById } from "../../model/types/schema.js";
import { formatType, isFloating, type Schema } from "../../model/types/types.js";
import { nameOf, parentOf } from "../../storage/location.js";
import { quoteSparkName } from "../../util/sql-fragment.js";
import { refuse, sparkPath, sparkText } from "../translate/text.js";
import { hadoopLocation, type Dialect } from "./dialect.js";

/**
 * Spark reaches an Iceberg table only through a catalog. For a table without one, the session gets a Hadoop catalog
 * over the table's parent folder.
 */
export const iceberg: Dialect = {
  name(job, { context: { format }, branch, sparkCatalog }) {
    const suffix = branch === undefined || branch === "main" ? [] : [`branch_${branch}`];
    const { catalogName } = format;
    if (catalogName) {
      // Spark must use the same catalog: writing by path would fork the table. Varve does not pass on the catalog's
      // credentials, so the server needs its own configuration for it.
      if (sparkCatalog === undefined)
        throw new InputError("Give sparkCatalog (--spark-catalog): the name under which Spark knows this catalog.");
      return [sparkCatalog, ...catalogName, ...suffix].map(quoteSparkName).join(".");
    }
    const catalog = job.newName();
    job.set({
      [`spark.sql.catalog.${catalog}`]: "org.apache.iceberg.spark.SparkCatalog",
      [`spark.sql.catalog.${catalog}.type`]: "hadoop",
      [`spark.sql.catalog.${catalog}.warehouse`]: hadoopLocation(parentOf(format.root)),
    });
    return [catalog, nameOf(format.root), ...suffix].map(quoteSparkName).join(".");
  },

  async pin({ context }, { snapshotId, configuration }) {
    if (snapshotId === undefined) return "WHERE false";
    const asWritten = await context.format.load({ snapshotId });
    const shape = (fields: Schema): string =>
      `${formatType({ kind: "struct", fields })} ${[...fieldsById(fields).keys()].join()}`;
    return shape(asWritten.configuration.schema) === shape(configuration.schema)
      ? `VERSION AS OF ${snapshotId}`
      : undefined;
  },

  async checkTarget(job, name, { context }) {
    if (!context.format.catalogName) return;
    const rows = await job.rows(`DESCRIBE TABLE EXTENDED ${name}`);
    const location = rows.findLast(([key]) => key === "Location")?.[1] as string;
    const plain = (text: string): string =>
      text
        .replace(/^s3[an]:/, "s3:")
        .replace(/^file:\/*/, "/")
        .replace(/\/+$/, "");
    if (plain(location) === plain(context.format.root)) return;
    throw new UnsupportedError(`Spark would write to ${location}. Does sparkCatalog name the same catalog?`);
  },

  tag: (id) => ({
    "spark.sql.iceberg.snapshot-property.varve.commit-id": id,
    // Turn off metadata-only deletes. Their commits are not tagged, and they treat a null partition value as unequal to
    // any other.
    "spark.sql.optimizer.excludedRules":
      "org.apache.spark.sql.execution.datasources.v2.OptimizeMetadataOnlyDeleteFromTable",
  }),

  mayHaveCommitted: (_, commits) => Promise.resolve(commits.some(({ commitId }) => commitId === undefined)),

  countsRows: false,

  replacing: (condition, predicate, schema) => [condition, ...notNulls(predicate, schema)].join(" AND "),

  compaction(_, name, { targetFileSize, sortOrder, zOrderBy }, { configuration }, condition) {
    const [catalog] = /^`(?:[^`]|``)*`/.exec(name)!;
    const sorted = sortOrder?.map(({ sourceId, descending, nullsFirst }) => {
      const path = sparkPath(fieldsById(configuration.schema).get(sourceId)!.path);
      return `${path} ${descending ? "DESC" : "ASC"} NULLS ${nullsFirst ? "FIRST" : "LAST"}`;
    });
    const order = zOrderBy ? `zorder(${zOrderBy.map(sparkPath).join(", ")})` : sorted?.join(", ");
    const options = {
      "target-file-size-bytes": targetFileSize,
      "min-input-files": 2,
      "delete-file-threshold": 1,
      "rewrite-all": order !== undefined,
    };
    const args = [
      `table => ${sparkText(name)}`,
      `options => map(${Object.entries(options).flat().map(String).map(sparkText).join(", ")})`,
      order === undefined ? [] : `strategy => 'sort', sort_order => ${sparkText(order)}`,
      condition === undefined ? [] : `where => ${sparkText(condition)}`,
    ];
    return {
      sql: `CALL ${catalog}.system.rewrite_data_files(${args.flat().join(", ")})`,
      recognize: ([removed, added]) =>
        removed === 0
          ? undefined
          : ({ operation, filesRemoved, filesAdded }) =>
              operation === "replace" && filesRemoved === removed && filesAdded === added,
    };
  },
};

/**
 * IS NOT NULL tests to add to an overwrite's filter. Iceberg applies the filter to whole files, and there treats null
 * as less than, and unequal to, every value.
 */
function notNulls(predicate: Predicate, schema: Schema): string[] {
  if (predicate.op === "and") return predicate.terms.flatMap((term) => notNulls(term, schema));
  if ("field" in predicate && !isFloating(predicate.field.type))
    return predicate.op === "isNull"
      ? []
      : [`${sparkPath(fieldsById(schema).get(predicate.field.id)!.path)} IS NOT NULL`];
  return refuse("This filter of an overwrite on Iceberg", "Compare partition columns with constants, joined by AND.");
}
