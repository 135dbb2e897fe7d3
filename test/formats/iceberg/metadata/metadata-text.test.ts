import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ByteWriter } from "../../../../src/formats/iceberg/avro/binary.js";
import { parseMetadata } from "../../../../src/formats/iceberg/metadata/metadata-parser.js";
import { encodeMetadata } from "../../../../src/formats/iceberg/metadata/metadata-text.js";
import { newTable, range } from "../../../support/tables.js";

test("a later version shares the history that it repeats, and only that", async () => {
  const table = await newTable(
    "iceberg",
    { id: "int" },
    { properties: { "format-version": 3, note: '"snapshots":[é' } },
  );
  for (const id of range(0, 5)) await table.append([{ id }]);
  const bytesOf = (number) => readFileSync(join(table.location, "metadata", `v${number}.metadata.json`));
  const earlier = parseMetadata(bytesOf(4), "v4");
  const text = bytesOf(6).toString();

  const later = parseMetadata(Buffer.from(text), "v6", earlier);
  expect(later.snapshots[0]).toBe(earlier.snapshots[0]);
  expect(parseMetadata(encodeMetadata(later), "v6")).toEqual(later);
  const decoy = `{"other":{"snapshots":${/"snapshots":(\[\{.*?\}\]),"snapshot-log"/.exec(text)[1]}},`;
  for (const edited of [
    text,
    text.replace('"added-records":"1"', '"added-records":"7"'),
    text.replace('"snapshots":[{', '"snapshots": [{'),
    text.replace("{", decoy),
  ]) {
    expect(parseMetadata(Buffer.from(edited), "v6", earlier)).toEqual(parseMetadata(Buffer.from(edited), "v6"));
  }
  const expired = { ...later, snapshots: later.snapshots.toSpliced(1, 1) };
  expect(parseMetadata(encodeMetadata(expired), "v7", later)).toEqual(expired);
  // As after a lost attempt, a list goes on otherwise than it did, in the buffer that held a longer file.
  const writer = new ByteWriter();
  for (const metadata of [later, expired, earlier, { ...later, snapshots: later.snapshots.toSpliced(3, 1) }, later])
    expect(parseMetadata(encodeMetadata(metadata, writer), "v7")).toEqual(metadata);
});
