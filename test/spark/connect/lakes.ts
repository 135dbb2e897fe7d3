import { onTestFinished } from "vitest";
import { connect } from "../../../src/index.js";
import { judge } from "../spark.js";

/** The Connect server in the JVM that every file shares. */
export const port = await judge.call("connect_port");

export const ADDRESS = `sc://127.0.0.1:${port}`;

/** A connection that is closed when the running test ends. */
export async function lakeAt(warehouse, options = {}) {
  const lake = await connect({ warehouse, timestamps: "string", ...options });
  onTestFinished(() => lake.close());
  return lake;
}

/** The same folder without Spark and with it. */
export const bothLakes = (warehouse) => Promise.all([lakeAt(warehouse), lakeAt(warehouse, { spark: ADDRESS })]);
