import { InputError } from "../../../util/errors.js";
import { checkNames, newField } from "../../../model/schema/schema-spec.js";
import { childrenOf, type Schema, type Type } from "../../../model/types/types.js";
import type { Relation } from "../../sql/conform.js";
import { converted } from "../../sql/conversion.js";
import type { Session } from "../../duckdb/engine.js";
import type { SparseCopy } from "../../../storage/store.js";
import { toRanges } from "../../parquet/fetch-plan.js";
import { openFile, type OpenFile } from "../../parquet/local-files.js";
import type { Slice } from "../../parquet/sparse-parquet.js";
import type { StoredColumn } from "../../parquet/footer/column-tree.js";
import { columnName, exactColumns, exactScan, withinRange, type ScanRequest } from "../../parquet/exact-scan.js";
import { deliveredType, toDelivered, typeOf } from "../../parquet/loaded-values.js";
import { withTextAsBytes, withTextRetry } from "../../parquet/text-retry.js";
import { placeOfRow } from "../../sql/places.js";
import { HIDDEN, sqlNames } from "../../sql/sql-text.js";
import type { GroupMember, InputFile } from "./file-bytes.js";
import { asGroup, numberFingerprint, numberIn } from "./file-groups.js";
import type { ReadOptions } from "./file-options.js";
import { placeByFingerprint, type FileReader, type Rejects } from "./file-reader.js";
import type { InferredType } from "../infer/inferred-type.js";

const ROW = "file_row_number + 1";
const LOCATOR = `${HIDDEN}row`;

const NO_ROWS = { start: 0, end: 0 };

type Host = Pick<Session, "scratch" | "signal">;

/** The slice of a remote file to read, and the local copy that it is fetched into. */
interface RemoteSlice extends Slice {
  readonly copy: SparseCopy;
}

export class ParquetReader implements FileReader {
  readonly file: InputFile;
  readonly #part: number | undefined;
  readonly #slice: RemoteSlice | undefined;
  #opened: Promise<{ request: ScanRequest; columns: readonly StoredColumn[] }> | undefined;

  constructor(file: InputFile, _: ReadOptions, rejects?: Rejects, slice?: RemoteSlice) {
    this.#slice = slice;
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
    const { name, path, group } = this.file;
    const row = group ? numberFingerprint(ROW) : ROW;
    const place = (sql: string): string =>
      group ? placeByFingerprint(sql, path) : placeOfRow("row", sql, name, { file: name, part: this.#part });
    const { request, columns: exact } = await (this.#opened ??= this.#open(session));
    const fields = exact.map((column) => newField(column.name, typeOf(column, deliveredType)));
    const names = sqlNames(fields);
    const sql = await withTextRetry(session, async (checksText) => {
      const columns = checksText ? withTextAsBytes(exact) : exact;
      const values = columns.map((column, index) => {
        const at = { name, place: place(row), path: column.name };
        return `${converted(columnName(index), toDelivered(column, fields[index]!.type, at))} AS ${names[index]}`;
      });
      const rows = `SELECT ${values.join(", ")}, ${row} AS ${LOCATOR} FROM ${await exactScan(session, request, columns)}`;
      return request.ranges?.map((range) => `${rows} WHERE ${withinRange(range)}`).join(" UNION ALL ") ?? rows;
    });
    return { sql, fields, name, file: name, place: place(LOCATOR), locator: LOCATOR };
  }

  originals(session: Session): Promise<Relation> {
    return this.relation(session);
  }

  async layout(_: Schema, host: Host): Promise<string> {
    const { columns, isBySpark } = await footerOf(this.file, host);
    return JSON.stringify([columns, isBySpark]);
  }

  forGroup(group: readonly GroupMember[]): FileReader {
    return new ParquetReader(asGroup(this.file, group), {});
  }

  locate(_: Session, fingerprint: string): Promise<string> {
    return Promise.resolve(`Row ${numberIn(fingerprint)}`);
  }

  async #open(session: Session): Promise<{ request: ScanRequest; columns: readonly StoredColumn[] }> {
    const slice = this.#slice;
    const [own, ...others] = this.file.group ?? [this.file];
    const first = await footerOf(own!, session, slice?.copy);
    const { columns, sparse } = first;
    const files = [first];
    for (const member of others) files.push({ ...(await footerOf(member, session)), columns });
    const used = columns.map((_, index) => index);
    const groups = sparse?.groups.filter((group) => sparse.isInSlice(group, slice!));
    if (groups?.length) await sparse!.fill(used, groups, session.signal);
    const request = { files, used, ranges: groups && (groups.length > 0 ? toRanges(groups) : [NO_ROWS]) };
    return { request, columns: await exactColumns(session, request) };
  }
}

async function footerOf(
  { name, path }: Pick<InputFile, "name" | "path">,
  host: Host,
  copy?: SparseCopy,
): Promise<OpenFile> {
  const corrupt = (reason: string, options: ErrorOptions) => new InputError(`Cannot read ${name}: ${reason}.`, options);
  const file = await openFile({ location: name, path, copy }, host, corrupt);
  if (file.columns.length === 0) throw new InputError(`There are no columns in ${name}.`);
  return file;
}

/** A new table can have no two columns, or members of a struct, whose names differ only in case. */
function checkNamesWithin(type: Type, file: string): void {
  if (type.kind === "struct" && type.fields.length > 0) checkNames([...type.fields], file);
  for (const child of childrenOf(type)) checkNamesWithin(child.type, file);
}
