import type { FileOptions } from "../../engine/sources/file/file-options.js";
import { QuerySource } from "../../engine/sources/query-source.js";
import type { Field } from "../../model/types/types.js";
import type { FileGroup } from "./files.js";
import type { Job } from "../connect/job.js";
import { refuse } from "../translate/text.js";

/** The rows of a query that runs on Spark, on their way into a table. They never come to this process. */
export class SparkQuerySource extends QuerySource {
  readonly #fields: readonly Field[];
  readonly #sql: (job: Job) => Promise<string>;

  /** The query's columns are c0, c1 and so on, and are taken as these fields. */
  constructor(fields: readonly Field[], sql: (job: Job) => Promise<string>) {
    super(fields, () => refuse("Writing a query's rows locally"));
    this.#fields = fields;
    this.#sql = sql;
  }

  override inferSchema(): never {
    return refuse("CREATE TABLE ... AS", "Create the table, and then INSERT INTO it.");
  }

  async open(job: Job): Promise<FileGroup> {
    const columns = this.#fields.map(({ name, type }, index) => ({ name, type, sql: `c${index}` }));
    return { name: "The query", from: `(${await this.#sql(job)})`, columns };
  }
}

/** Whether a source is `{ file }`. */
export function isFiles(source: unknown): source is FileOptions {
  return typeof source === "object" && source !== null && "file" in source;
}
