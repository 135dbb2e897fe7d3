import { recordBatchMaker } from "../../engine/arrow/arrow-writer.js";
import { conformRelation, givenColumns } from "../../engine/sql/conform.js";
import { unionAll } from "../../engine/read/file-rows.js";
import { HIDDEN } from "../../engine/sql/sql-text.js";
import { weigh } from "../../model/values/batches.js";
import { newField } from "../../model/schema/schema-spec.js";
import { mapChildren, type Field, type Schema } from "../../model/types/types.js";
import type { Batch } from "../../model/types/values.js";
import { withSource } from "../../table/run/commit-work.js";
import { openFiles, type FileGroup } from "./files.js";
import type { Job } from "../connect/job.js";
import { isFiles, SparkQuerySource } from "./query-source.js";
import { refuse, sparkCast, sparkType } from "../translate/text.js";
import { conform, sourcesOf } from "../translate/conform.js";

/** Rows on the server, in the columns of a schema. */
export interface SparkRows {
  readonly schema: Schema;
  /** A query. Column n is `cn`, and `gn` says whether the row has that column, even if as a null. */
  readonly sql: string;
  /** For each column: true if every row has it, false if no row does, and undefined if only some do. */
  readonly given: readonly (boolean | undefined)[];
}

/** The limit on uploaded rows, which travel in one message and are held in the driver's memory. */
const MAX_UPLOAD_BYTES = 64 * 2 ** 20;

/** Files and queries stay on the cluster. Rows that the program holds are checked here, and sent there. */
export async function openRows(job: Job, source: unknown, schema: Schema): Promise<SparkRows> {
  if (source instanceof SparkQuerySource) return inSchema([await source.open(job)], schema);
  return isFiles(source) ? inSchema(await openFiles(job, source, schema), schema) : upload(job, source, schema);
}

function inSchema(parts: readonly FileGroup[], schema: Schema): SparkRows {
  const matches = parts.map(({ name, columns }) => sourcesOf(columns, schema, name));
  const queries = parts.map(({ from }, part) => {
    const items = schema.map((field, index) => {
      const column = matches[part]!.get(field);
      const value = column ? conform(column, field.type, field.name) : sparkCast("NULL", field.type);
      return `${value} AS c${index}, ${column !== undefined} AS g${index}`;
    });
    return `SELECT ${items.join(", ")} FROM ${from}`;
  });
  const given = schema.map((field) => agreed(matches.map((match) => match.has(field))));
  return { schema, sql: queries.join(" UNION ALL "), given };
}

function agreed(flags: readonly unknown[]): boolean | undefined {
  return flags.every(Boolean) ? true : flags.some(Boolean) ? undefined : false;
}

async function upload(job: Job, source: unknown, schema: Schema): Promise<SparkRows> {
  // Every column is optional here, because whether a row needs one depends on whether it is inserted or updates a row.
  const optional = schema.map((field) => ({ ...field, required: false, writeDefault: undefined }));
  const fields = [
    ...optional.map((field, index) => forSpark({ ...field, name: `c${index}` })),
    ...schema.map((_, index) => newField(`g${index}`, { kind: "boolean" })),
  ];
  const batches: Batch[] = [];
  const host = { engine: job.engine, openStore: () => refuse("Uploading a file") };
  await withSource(host, source, { signal: job.signal }, async (rows) => {
    await rows.prepare(optional, { tracksMissing: true });
    await job.engine.withSession(job.signal, async (session) => {
      const queries = (await rows.relations(session, optional)).map((relation) => {
        const extra = givenColumns(relation, optional).map((given, index) => `${given} AS ${HIDDEN}given_${index}`);
        return conformRelation(relation, optional, { extra });
      });
      if (queries.length === 0) return;
      let bytes = 0;
      for await (const batch of session.stream(
        unionAll(queries),
        fields.map(({ type }) => type),
      )) {
        if ((bytes += weigh(batch.columns.slice(0, schema.length))) > MAX_UPLOAD_BYTES)
          refuse("A source of over 64 MiB in this process", "Put it in a file that the cluster can reach.");
        batches.push(batch);
      }
    });
  });
  const sent = batches.length > 0 ? batches : [{ length: 0, columns: fields.map(() => []) }];
  const view = await job.upload(sent.map(recordBatchMaker(fields)));
  const given = schema.map((_, index) => agreed(batches.flatMap(({ columns }) => columns[schema.length + index]!)));
  return { schema, sql: `SELECT * FROM ${view}`, given };
}

/** Turns `fixed` into `binary`, since Spark has no fixed-length bytes. Any other type that Spark lacks is refused. */
function forSpark(field: Field): Field {
  sparkType(field.type);
  return { ...field, type: field.type.kind === "fixed" ? { kind: "binary" } : mapChildren(field.type, forSpark) };
}
