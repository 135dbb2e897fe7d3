import { expect, it, onTestFinished } from "vitest";
import { rebaseDays, timestampRebaser } from "../../src/model/table/julian.js";
import { PARQUET_TYPES } from "../support/parquet-types.js";
import { expectSameAsSpark, quoteName, quoteText, spark } from "./spark.js";

const judged = PARQUET_TYPES.filter(({ judges }) => judges.includes("spark"));

it.each(judged.map((entry) => [entry.name, entry]))("Spark reads %s as the table of types says", async (_, entry) => {
  const rows = await spark.sql(`SELECT id, v FROM parquet.${quoteName(entry.write())}`);
  expect(rows).toEqual(entry.rows.map(({ id, v }) => ({ id, v })));
});

it("rebases days, and the times of every zone that it knows, as Spark does", async () => {
  const rebased = (method, ...values) =>
    `java_method('org.apache.spark.sql.catalyst.util.RebaseDateTime', '${method}', ${values.join(", ")})`;
  const dates = await spark.sql(
    `SELECT id, ${rebased("rebaseJulianToGregorianDays", "CAST(id AS int)")} AS day FROM range(-900000, -141000, 367)`,
  );
  expect(dates.filter(({ id, day }) => rebaseDays(id) !== Number(day))).toEqual([]);

  const zones = ["UTC", "CET", "PST8PDT", "GMT+08:00", "-03:30", ...Intl.supportedValuesOf("timeZone")];
  const known = zones.filter((zone) => timestampRebaser(zone));
  expect(known.length).toBeGreaterThan(zones.length - 25);
  const times = ["0001-01-04", "1000-03-05", "1582-10-14", "1582-10-15", "1850-06-01", "1899-06-01", "1900-01-01"];
  const instants = times.map((day) => `${Date.parse(`${day}T05:00:00Z`)}001L`);
  const rows = await spark.sql(
    `SELECT zone, CAST(micros AS string), ${rebased("rebaseJulianToGregorianMicros", "zone", "micros")} AS result
      FROM explode(array(${known.map(quoteText).join(", ")})) z(zone), explode(array(${instants.join(", ")})) t(micros)`,
  );
  const rebasers = new Map(known.map((zone) => [zone, timestampRebaser(zone)]));
  const actual = rows.map((row) => ({ ...row, varve: String(rebasers.get(row.zone)(BigInt(row.micros))) }));
  expect(actual.filter(({ result, varve }) => result !== varve)).toEqual([]);
});

it("filters and rewrites a Delta table in Spark's legacy calendar, and Spark reads the same after", async () => {
  const settings = {
    "spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY",
    "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY",
  };
  const restore = () =>
    spark.sql(...Object.keys(settings).map((key) => `RESET ${key}`), "SET spark.sql.session.timeZone = UTC");
  onTestFinished(restore);
  await spark.sql(...Object.entries(settings).map(([key, value]) => `SET ${key} = ${value}`));
  await spark.sql("SET spark.sql.session.timeZone = America/Los_Angeles");
  const values = ["0001-01-02", "1500-06-15", "1850-01-01", "2024-01-01"].map(
    (day, id) => `(${id}, DATE '${day}', TIMESTAMP '${day} 12:00:00.000001Z', array(TIMESTAMP '${day} 00:00:00Z'))`,
  );
  const columns = "id int, d date, t timestamp, l array<timestamp>";
  const table = await spark.create("delta", { columns }, `INSERT INTO $table VALUES ${values.join(", ")}`);
  await restore();

  const filters = ["d = DATE '1500-06-15'", "t = TIMESTAMP '1850-01-01 12:00:00.000001'"];
  await expectSameAsSpark(table, { count: 4, filters });
  const before = await spark.rows(table);
  await table.delete({ where: "id = 3" });
  expect(await spark.rows(table)).toEqual(before.slice(0, 3));
});
