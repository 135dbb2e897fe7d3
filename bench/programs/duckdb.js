// The same row work with no table format: the limit for Varve. A table is a folder of files and a list of deleted rows.
import { existsSync, renameSync } from "node:fs";
import { database, digestOf, literal, query } from "./database.js";
import { answerOf, given, runQueries, serve, timed } from "./program.js";

const { lake, compression, orders, changes, rewrites } = given;
const DELETED = `${lake}/deleted.parquet`;
const FILES = `read_parquet(${literal(`${lake}/data/**/*.parquet`)}, filename = true, file_row_number = true)`;
const CODEC = `FORMAT parquet, COMPRESSION ${compression}${compression === "zstd" ? ", COMPRESSION_LEVEL 1" : ""}`;

const copy = (sql, path, more = "") => database.run(`COPY (${sql}) TO ${literal(path)} (${CODEC}${more})`);
const hide = (which) => copy(`SELECT filename, file_row_number FROM ${FILES} ${which}`, DELETED);
const SIZED = ", FILE_SIZE_BYTES '128MiB'";

async function rewrite(rows) {
  await copy(rows(`(SELECT * EXCLUDE (filename, file_row_number) FROM ${FILES})`), `${lake}/new`, SIZED);
  renameSync(`${lake}/data`, `${lake}/old`);
  renameSync(`${lake}/new`, `${lake}/data`);
}

// As the other programs do, so that nothing is loaded on the clock.
const rehearsal = `${lake}/rehearsal-${process.pid}.parquet`;
if (lake) await copy("SELECT 1", rehearsal).then(() => query(`FROM ${literal(rehearsal)}`));

await serve({
  async load({ partitionBy }) {
    const layout = partitionBy ? `, PARTITION_BY (${partitionBy})` : SIZED;
    await timed(() => copy(`FROM ${literal(orders)}`, `${lake}/data`, layout));
  },

  aggregate: async () => answerOf(await timed(() => query(`SELECT status, sum(amount) FROM ${FILES} GROUP BY ALL`))),

  async delete({ where }) {
    await timed(() => (rewrites ? rewrite((old) => `FROM ${old} WHERE NOT (${where})`) : hide(`WHERE ${where}`)));
  },

  async upsert() {
    const source = literal(changes);
    await timed(async () => {
      if (rewrites) return rewrite((old) => `FROM ${old} ANTI JOIN ${source} USING (id) UNION ALL FROM ${source}`);
      await hide(`SEMI JOIN ${source} USING (id)`);
      await copy(`FROM ${source}`, `${lake}/data/changes.parquet`);
    });
  },

  /** It only fetches the chunks, and makes no objects. */
  async objectsOut() {
    const chunks = await timed(async () => (await database.stream(`FROM ${literal(orders)}`)).fetchAllChunks());
    const sum = (column, pick) =>
      chunks.flatMap((chunk) => chunk.getColumnValues(column)).reduce((a, b) => a + pick(b), 0);
    return answerOf([[sum(0, () => 1), sum(0, Number), sum(4, (note) => note.length)]]);
  },

  async digest() {
    const live = existsSync(DELETED) ? `ANTI JOIN ${literal(DELETED)} USING (filename, file_row_number)` : "";
    return answerOf(await digestOf(`FROM ${FILES} ${live}`));
  },

  /** On the data files of Varve's tables, or on the inputs. */
  async queries({ tpch, tables, deleted = {}, onInputs, format }) {
    for (const name of tables) {
      const folder = format === "delta" ? `${lake}/${name}` : `${lake}/${name}/data`;
      const files = literal(onInputs ? `${tpch}/${name}.parquet` : `${folder}/*.parquet`);
      await database.run(`CREATE VIEW ${name} AS FROM ${files} WHERE NOT (${deleted[name] ?? "false"})`);
    }
    return runQueries(
      (sql) => database.runAndReadAll(sql),
      timed,
      (reader) => reader.getRows(),
    );
  },

  /** Over the inputs. */
  async query({ sql }) {
    for (const [name, file] of Object.entries({ orders, changes }))
      if (file) await database.run(`CREATE VIEW ${name} AS FROM ${literal(file)}`);
    return answerOf(await query(sql));
  },
});
