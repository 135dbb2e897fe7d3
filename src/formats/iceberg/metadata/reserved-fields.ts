import type { FileLayout } from "../../../model/table/configuration.js";
import type { Field } from "../../../model/types/types.js";

/** The columns of position delete files. */
export const [FILE_PATH_ID, POSITION_ID] = [2147483546, 2147483545];
/** A row's position in its data file, which is what a deletion vector is about. */
export const ROW_POSITION_ID = 2147483645;

export const LINEAGE: NonNullable<FileLayout["lineage"]> = {
  rowId: optionalLong(2147483540, "_row_id"),
  version: optionalLong(2147483539, "_last_updated_sequence_number"),
};

function optionalLong(id: number, name: string): Field {
  return { id, name, physicalName: name, type: { kind: "long" }, required: false };
}
