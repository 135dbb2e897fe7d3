import type { Adoption } from "../adoption.js";

export const deltaAdoption: Adoption = {
  unreadable: ["UUID", "TIME_MICROS"],
  // Readers widen a type only where the table has the feature typeWidening, and records that change.
  promotes: false,
  usesFieldIds: false,
  propertiesFor: () => ({}),
};
