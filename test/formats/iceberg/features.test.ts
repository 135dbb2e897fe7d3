import { expect, test } from "vitest";
import { FEATURES } from "../../../src/formats/iceberg/metadata/features.js";
import { ALL_ROWS } from "../../../src/model/table/predicate.js";
import { section } from "../../support/manual.js";
import { newFile, newTable } from "./fixture.js";

test("the support table in the docs is the registry", () => {
  const page = section("docs/reference/formats.md", "Apache Iceberg");
  const [header, , ...rows] = page
    .split("\n")
    .filter((line) => line.startsWith("|"))
    .map((line) => line.split("|", 5).slice(1))
    .map((cells) => cells.map((cell) => cell.replaceAll("`", "").trim().toLowerCase()));
  const word = (isSupported) => (isSupported ? "yes" : "refused");
  expect(header).toEqual(["feature", "since version", "read", "write"]);
  expect(rows).toEqual(
    Object.entries(FEATURES).map(([name, it]) => [name.toLowerCase(), String(it.since), word(it.read), word(it.write)]),
  );
});

const withType = (type) => (t) => t.edit((metadata) => (metadata.schemas[0].fields[1].type = type));
const withFile = (format) => (t) => t.addForeign([{ file_path: "/t/data/b", file_format: format }]);

test.each([
  ["format version 1", (t) => t.edit((metadata) => (metadata["format-version"] = 1))],
  ["format version 3", () => undefined],
  ["Parquet files", withFile("parquet")],
  ["ORC files", withFile("orc")],
  ...["timestamp_ns", "timestamptz_ns", "unknown", "variant"].map((type) => [`${type} columns`, withType(type)]),
  ["geometry columns", withType("geometry(srid:4326)")],
  ["geography columns", withType("geography(srid:4326, spherical)")],
  ["encryption", (t) => t.edit((metadata) => (metadata.properties["encryption.key-id"] = "k"))],
  [
    "unknown partition transforms",
    (t) =>
      t.edit((metadata) => {
        const field = { name: "z", transform: "zorder", "source-id": 1, "field-id": 1000 };
        metadata["partition-specs"].push({ "spec-id": 1, fields: [field] });
      }),
  ],
])("a table with %s is treated as the registry says", async (name, setUp) => {
  const t = await newTable({ properties: { "format-version": "3" }, added: [newFile("a")] });
  await setUp(t);
  const read = async () => (await t.format.load()).files(ALL_ROWS);
  const write = async () => (await read(), (await t.format.load()).writeSettings("delete"));
  const outcome = (work) =>
    work().then(
      () => true,
      ({ code }) => (code === "UNSUPPORTED" ? false : code),
    );
  expect([await outcome(read), await outcome(write)]).toEqual([FEATURES[name].read, FEATURES[name].write]);
});
