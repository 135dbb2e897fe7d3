import { quoteSparkName } from "../../util/sql-fragment.js";
import { refuse, sparkPath } from "../translate/text.js";
import { hadoopLocation, type Dialect } from "./dialect.js";

const SETTING = "spark.databricks.delta";

/** Delta's own catalog finds a table by its path. */
export const delta: Dialect = {
  name(_, { context: { format } }) {
    // By path, Spark would have neither the catalog's commits nor its credentials.
    if (format.catalogName) refuse("A statement on a Delta table in a catalog");
    return `delta.${quoteSparkName(hadoopLocation(format.root))}`;
  },

  pin: (_, { version }) => Promise.resolve(`VERSION AS OF ${version}`),

  // A Delta table records no location of its own.
  checkTarget: () => Promise.resolve(),

  tag: (id) => ({ [`${SETTING}.commitInfo.userMetadata`]: `varve.commit-id=${id}` }),

  async mayHaveCommitted(job) {
    const [[, version] = []] = await job.rows(`SET ${SETTING}.lastCommitVersionInSession`);
    return /^\d+$/.test(version as string);
  },

  countsRows: true,

  replacing: (condition) => condition,

  compaction(job, name, { targetFileSize, sortOrder, zOrderBy }, _, condition) {
    if (sortOrder) refuse("sortBy on a Delta table", "Use zOrderBy.");
    job.set({
      [`${SETTING}.optimize.maxFileSize`]: String(targetFileSize),
      [`${SETTING}.optimize.minFileSize`]: String(Math.ceil(0.75 * targetFileSize)),
      [`${SETTING}.optimize.maxDeletedRowsRatio`]: "0",
    });
    const order = zOrderBy ? ` ZORDER BY (${zOrderBy.map(sparkPath).join(", ")})` : "";
    return { sql: `OPTIMIZE ${name}${condition === undefined ? "" : ` WHERE ${condition}`}${order}` };
  },
};
