import { quoteName } from "../../model/sql-fragment.js";
import type { Field } from "../../model/types.js";
import type { Relation } from "../conform.js";
import type { Session } from "../engine.js";
import { cast, HIDDEN, readParquet, sqlNames, textLiteral } from "../sql-text.js";
import type { LocalFile } from "./file-bytes.js";
import type { FileReader } from "./file-reader.js";
import type { Shape } from "./shapes.js";

export class ParquetReader implements FileReader {
  readonly file: LocalFile;

  constructor(file: LocalFile) {
    this.file = file;
  }

  async shape(session: Session): Promise<Shape> {
    const fields = await this.#fields(session);
    return { kinds: ["object"], members: fields.map(({ name, type }) => [name, { kinds: [], declared: type }]) };
  }

  async relation(session: Session): Promise<Relation> {
    const { name, path } = this.file;
    const fields = await this.#fields(session);
    const names = sqlNames(fields);
    const columns = fields.map((field, index) => `${cast(quoteName(field.name), field.type)} AS ${names[index]}`);
    const shadowed = fields.some((field) => field.name.toLowerCase() === "file_row_number");
    const row = shadowed ? "row_number() OVER ()" : "file_row_number + 1";
    return {
      sql: `SELECT ${columns.join(", ")}, ${row} AS ${HIDDEN}row FROM ${readParquet([path])}`,
      fields,
      name,
      place: `concat('Row ', ${HIDDEN}row, ${textLiteral(` of ${name}`)})`,
    };
  }

  #fields(session: Session): Promise<Field[]> {
    return session.describe(`SELECT * FROM ${readParquet([this.file.path])}`);
  }
}
