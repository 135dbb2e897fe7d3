// The columns `_file` and `_pos`, which say where a row is stored.
import { FILE, POSITION, slicedGroups } from "../../engine/read/file-rows.js";
import { liveRows } from "../../engine/read/live-rows.js";
import { sqlNames, textLiteral } from "../../engine/sql/sql-text.js";
import { newField } from "../../model/schema/schema-spec.js";
import type { DataFile } from "../../model/table/data-file.js";
import type { View } from "../../table/read/scan.js";
import { findField, positionOf } from "../../model/types/schema.js";
import type { Field, Schema } from "../../model/types/types.js";
import type { ScanTasks } from "../../table/run/row-stream.js";
import { readerOf, type TableContext } from "../../table/shared/context.js";

/** With the ids that Iceberg reserves for them. */
const PATH: Field = { ...newField("_file", { kind: "string" }, true), id: 2 ** 31 - 2 };
const ROW: Field = { ...newField("_pos", { kind: "long" }, true), id: 2 ** 31 - 3 };

/** The file columns that a table has. If the table has its own column of such a name, that one is used instead. */
export const fileColumnsOf = (schema: Schema): Schema => [PATH, ROW].filter(({ name }) => !findField(schema, name));

export const isFileColumn = ({ id }: Field): boolean => id === PATH.id || id === ROW.id;

/** The parts of a scan that can give these columns beside the table's. */
export function partsWithFileColumns(
  context: TableContext,
  { configuration, predicate, inOrder }: View,
  files: readonly DataFile[],
  pathOf: (file: DataFile) => string,
): ScanTasks["parts"] {
  const { schema } = configuration;
  return (wanted) =>
    slicedGroups(context.store, files).map(({ group, slice }) => async (session) => {
      const reader = { ...readerOf(context, session, configuration), slice, inOrder };
      const rows = await liveRows(
        reader,
        group,
        schema,
        wanted.filter((it) => !isFileColumn(it)),
        { predicate },
      );
      const valueOf = (field: Field): string => {
        if (field.id === PATH.id)
          return `[${group.map((file) => textLiteral(pathOf(file))).join(", ")}][CAST(${FILE} AS BIGINT) + 1]`;
        return field.id === ROW.id ? `CAST(${POSITION} AS BIGINT)` : sqlNames(schema)[positionOf(schema, field)]!;
      };
      const select = wanted.map((field, index) => `${valueOf(field)} AS ${sqlNames(wanted)[index]}`);
      return `SELECT ${select.join(", ") || "1"} FROM (${rows})`;
    });
}
