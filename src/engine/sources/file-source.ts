import { resolve } from "node:path";
import { quoteName } from "../../model/sql-fragment.js";
import type { Field } from "../../model/types.js";
import type { Relation } from "../conform.js";
import { withSession, type Session } from "../engine.js";
import { cast, HIDDEN, readParquet, sqlNames, textLiteral } from "../sql-text.js";
import type { FileOptions } from "./file-options.js";
import type { RowSource, SourceContext } from "./source.js";

export class FileSource implements RowSource {
  readonly #files: readonly string[];
  readonly #context: SourceContext;

  constructor({ file }: FileOptions, context: SourceContext) {
    this.#files = [file].flat();
    this.#context = context;
  }

  inferSchema(): Promise<Field[]> {
    return withSession(this.#context.signal, async (session) => [
      ...(await parquetRelation(session, this.#files[0]!)).fields,
    ]);
  }

  prepare(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  async relations(session: Session): Promise<Relation[]> {
    const relations = [];
    for (const file of this.#files) relations.push(await parquetRelation(session, file));
    return relations;
  }

  dispose(): Promise<void> {
    return Promise.resolve();
  }
}

async function parquetRelation(session: Session, file: string): Promise<Relation> {
  const from = readParquet([resolve(file)]);
  const fields = await session.describe(`SELECT * FROM ${from}`);
  const names = sqlNames(fields);
  const columns = fields.map((field, index) => `${cast(quoteName(field.name), field.type)} AS ${names[index]}`);
  return {
    sql: `SELECT ${columns.join(", ")}, file_row_number AS ${HIDDEN}row FROM ${from}`,
    fields,
    name: file,
    place: `concat('Row ', ${HIDDEN}row + 1, ' of ', ${textLiteral(file)})`,
  };
}
