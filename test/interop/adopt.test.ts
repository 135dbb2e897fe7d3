import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { adoptTable, openTable, writeTable } from "../../src/index.js";
import { canonical } from "../support/python.js";
import { filesIn, FORMATS, rowsOf, tempFolder } from "../support/tables.js";
import { usePeers } from "./peers.js";

const peers = usePeers();
const MOMENT = "datetime.datetime(2024, 2, 29, 1, 2, 3, 4000)";
const of = (value, type) => `pa.array([${value}, None], ${type})`;

const COLUMNS = {
  flag: of("True", "pa.bool_()"),
  tiny: of("-128", "pa.int8()"),
  small: of("65535", "pa.uint16()"),
  ratio: "pa.array([1.5, float('nan')])",
  amount: of("Decimal('-99999999999999999999.99')", "pa.decimal128(22, 2)"),
  name: of("'é' * 40", "pa.string()"),
  pair: of("b'ab'", "pa.binary(2)"),
  born: of("datetime.date(1, 1, 1)", "pa.date32()"),
  local: of(MOMENT, "pa.timestamp('us')"),
  millis: of(MOMENT, "pa.timestamp('ms', 'UTC')"),
  tags: of("['a', None]", "pa.list_(pa.string())"),
  counts: of("[('a', 1)]", "pa.map_(pa.string(), pa.int32())"),
  place: of("{'city': 'x', 'zip': 1}", "pa.struct({'city': pa.string(), 'zip': pa.int64()})"),
};
const word = "pa.array(['a']).dictionary_encode()";
const UNSIGNED = { word32: of("2**32 - 1", "pa.uint32()"), word64: of("2**64 - 1", "pa.uint64()") };

describe.each(FORMATS)("the peer of %s reads an adopted folder of pyarrow's files", (format) => {
  const write = (file, columns, options = {}) => peers.call("write_parquet", { file, columns, options });
  const expectRead = async (folder) => {
    const copy = join(tempFolder(), "copy");
    await writeTable(copy, { file: filesIn(folder) }, { format });
    await adoptTable(folder, { format });
    const [table, loaded] = await Promise.all([folder, copy].map((it) => openTable(it, { timestamps: "string" })));
    expect(canonical(await rowsOf(table))).toEqual(canonical(await rowsOf(loaded)));
    await peers.expectRows(table, await rowsOf(loaded));
    expect((await table.check({ deep: true })).problems).toEqual([]);
  };
  const idsWhere = (location, column, op, value, kind) =>
    peers.call(`${format}_ids`, { location, column, op, value, kind });

  it("of every type, with partitions and files that lack columns", async () => {
    const folder = join(tempFolder(), "folder");
    const columns = { id: "pa.array([1, 2])", ...COLUMNS, ...(format === "delta" && UNSIGNED) };
    await write(join(folder, "day=2024-01-31/shop=a%2Fb c/0.parquet"), columns, { row_group_size: 1 });
    await write(join(folder, "day=2024-02-01/shop=__HIVE_DEFAULT_PARTITION__/0.parquet"), { id: "pa.array([3])" });
    await expectRead(folder);
    expect(await idsWhere(folder, "name", ">=", "é".repeat(40), "string")).toEqual([1]);
    expect(await idsWhere(folder, "amount", "<=", "-99999999999999999999.99", "decimal(22,2)")).toEqual([1]);
    expect(await idsWhere(folder, "shop", "=", "a/b c", "string")).toEqual([1, 2]);
  });

  it("whose structs differ, with a dictionary", async () => {
    const folder = join(tempFolder(), "folder");
    await write(join(folder, "a.parquet"), { word, id: "pa.array([1])", place: "pa.array([{'city': 'x', 'zip': 1}])" });
    await write(join(folder, "b.parquet"), { word, place: "pa.array([{'zip': 2}])", id: "pa.array([2])" });
    await expectRead(folder);
  });

  it("with INT96 and JSON", async () => {
    const folder = join(tempFolder(), "folder");
    const columns = {
      id: "pa.array([1, 2])",
      at: of(MOMENT, "pa.timestamp('us', 'UTC')"),
      text: of("'{}'", "pa.json_()"),
    };
    await write(join(folder, "a.parquet"), columns, { use_deprecated_int96_timestamps: true, store_schema: false });
    await adoptTable(folder, { format });
    const rows = [
      { id: 1, at: "2024-02-29T01:02:03.004Z", text: "{}" },
      { id: 2, at: null, text: null },
    ];
    await peers.expectRows({ format, location: folder }, rows);
  });
});
