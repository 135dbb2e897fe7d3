import { connect } from "../../src/index.js";
import { tempFolder } from "./tables.js";

/** A connection to a new warehouse. `values` gives a script's last rows as one text, and `fails` its error's message. */
export async function sqlLake(options = {}) {
  const folder = options.warehouse ?? tempFolder();
  const lake = await connect({ warehouse: folder, ...options });
  const values = async (text, parameters?) =>
    (await lake.sql(text, parameters)).map((row) => Object.values(row).join()).join(" ");
  const fails = (text) =>
    lake.sql(text).then(
      () => "It succeeded.",
      (error) => error.message,
    );
  const described = async (name) => (await lake.table(name)).describe();
  return { folder, lake, values, fails, described };
}

/** What two tables with one definition have in common. */
export function definitionIn(description) {
  const keys = `format protocol features schema declarations comment columnComments partitionBy clusterBy sortBy identifierFields`;
  const properties = Object.entries(description.properties).filter(([key]) => !/materialized/.test(key));
  return {
    ...Object.fromEntries(keys.split(" ").map((key) => [key, description[key]])),
    properties: properties.sort(),
  };
}
