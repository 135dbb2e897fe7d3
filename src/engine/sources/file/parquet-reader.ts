import { InputError } from "../../../util/errors.js";
import { checkNames, newField } from "../../../model/schema/schema-spec.js";
import { childrenOf, type Type } from "../../../model/types/types.js";
import type { Relation } from "../../sql/conform.js";
import { converted } from "../../sql/conversion.js";
import type { Session } from "../../duckdb/engine.js";
import { openFile } from "../../parquet/local-files.js";
import type { StoredColumn } from "../../parquet/column-tree.js";
import { columnName, exactColumns, exactScan, type ScanRequest } from "../../parquet/exact-scan.js";
import { deliveredType, toDelivered, typeOf } from "../../parquet/loaded-values.js";
import { withTextAsBytes, withTextRetry } from "../../parquet/text-retry.js";
import { placeOfRow } from "../../sql/places.js";
import { HIDDEN, sqlNames } from "../../sql/sql-text.js";
import type { InputFile } from "./file-bytes.js";
import type { ReadOptions } from "./file-options.js";
import type { FileReader, Rejects } from "./file-reader.js";
import type { InferredType } from "../infer/inferred-type.js";

const ROW = "file_row_number + 1";
const LOCATOR = `${HIDDEN}row`;

export class ParquetReader implements FileReader {
  readonly file: InputFile;
  readonly #part: number | undefined;
  #opened: Promise<{ request: ScanRequest; columns: readonly StoredColumn[] }> | undefined;

  constructor(file: InputFile, _: ReadOptions, rejects?: Rejects) {
    this.file = file;
    this.#part = rejects?.part;
  }

  async inferType(session: Session): Promise<InferredType> {
    const { columns } = await (this.#opened ??= this.#open(session));
    const fields = columns.map((column) =>
      newField(
        column.name,
        typeOf(column, ({ type }) => type),
      ),
    );
    checkNamesWithin({ kind: "struct", fields }, this.file.name);
    return { kinds: ["object"], members: fields.map(({ name, type }) => [name, { kinds: [], declared: type }]) };
  }

  async relation(session: Session): Promise<Relation> {
    const { name } = this.file;
    const place = (row: string): string => placeOfRow("row", row, name, { file: name, part: this.#part });
    const { request, columns: exact } = await (this.#opened ??= this.#open(session));
    const fields = exact.map((column) => newField(column.name, typeOf(column, deliveredType)));
    const names = sqlNames(fields);
    const sql = await withTextRetry(session, async (checksText) => {
      const columns = checksText ? withTextAsBytes(exact) : exact;
      const values = columns.map((column, index) => {
        const at = { name, place: place(ROW), path: column.name };
        return `${converted(columnName(index), toDelivered(column, fields[index]!.type, at))} AS ${names[index]}`;
      });
      return `SELECT ${values.join(", ")}, ${ROW} AS ${LOCATOR} FROM ${await exactScan(session, request, columns)}`;
    });
    return { sql, fields, name, file: name, place: place(LOCATOR), locator: LOCATOR };
  }

  originals(session: Session): Promise<Relation> {
    return this.relation(session);
  }

  async #open(session: Session): Promise<{ request: ScanRequest; columns: readonly StoredColumn[] }> {
    const { name, path } = this.file;
    const corrupt = (reason: string, options: ErrorOptions) =>
      new InputError(`Cannot read ${name}: ${reason}.`, options);
    const file = await openFile({ location: name, path }, session, corrupt);
    if (file.columns.length === 0) throw new InputError(`There are no columns in ${name}.`);
    const request = { files: [file], used: file.columns.map((_, index) => index) };
    return { request, columns: await exactColumns(session, request) };
  }
}

/** A new table can have no two columns, or members of a struct, whose names differ only in case. */
function checkNamesWithin(type: Type, file: string): void {
  if (type.kind === "struct" && type.fields.length > 0) checkNames([...type.fields], file);
  for (const child of childrenOf(type)) checkNamesWithin(child.type, file);
}
