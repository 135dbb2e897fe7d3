import type { Adoption } from "../adoption.js";
import { evolveNameMapping, NAME_MAPPING } from "./metadata/name-mapping.js";

/** See "Column Projection" and "Appendix A: Parquet" in the specification. */
export const icebergAdoption: Adoption = {
  unreadable: ["UINT_32", "UINT_64"],
  promotes: true,
  usesFieldIds: true,
  propertiesFor: ({ schema, properties }) => ({
    [NAME_MAPPING]: evolveNameMapping(properties[NAME_MAPPING] ?? "[]", schema),
  }),
};
