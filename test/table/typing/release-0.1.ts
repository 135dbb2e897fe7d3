// A program as it could be written against release 0.1, whose declarations it compiles with. It must go on compiling.
/* eslint-disable @typescript-eslint/no-explicit-any, @typescript-eslint/no-empty-object-type, @typescript-eslint/no-unused-vars -- Other programs use these. */
import type { RecordBatch, RecordBatchReader, Table as ArrowTable } from "apache-arrow";
import { connect, createTable, openTable, sql, writeTable } from "varve";
import type * as Varve from "varve";
import type { InputOf, Lake, RowOf, SchemaSpec, Source, Table, TableOptions, TableWriter } from "varve";

declare function some<T>(): T;
const loose = JSON.parse("{}");

interface Order {
  id: bigint;
  status: "new" | "paid";
  tags: string[];
  place?: [number, number];
}
const schema = { id: "long not null", name: "string", address: "string", home: { city: "string" } } as const;
const people = await createTable("t", { schema });
const orders = await openTable<Order>("t");
const untyped = await openTable("t");

// Type arguments, given and inferred.
await openTable<Order, Partial<Order>>("t", { timestamps: "string" });
await createTable<typeof schema, "string">("t", { schema, timestamps: "string" });
export const declared: Table<Order> = await openTable("t", { retry: { maxAttempts: 2 } });
export const fromAny: Table<Order> = await openTable("t", loose);
export const fromSchema: Table<RowOf<typeof schema>, InputOf<typeof schema>> = await openTable("t");
export const annotated: Table<RowOf<typeof schema>, InputOf<typeof schema>> = await createTable("t", { schema });
export const instantiated: Awaited<ReturnType<typeof openTable<Order>>> = orders;
export const created: Promise<Table<Order>> = openTable("t", some<TableOptions>());
export const spread: bigint = (await (await createTable("t", { ...some<TableOptions>(), schema })).scan().toArray())[0]
  .id;
export const widened: Table[] = [people, untyped, await createTable("t", some<Varve.CreateTableOptions>())];
export const narrowed: Table<{ id: bigint }, { id: bigint }> = people;
export const anything: Table<any> = orders;
export const writers: TableWriter<{ id: bigint }>[] = [people.writer(), orders.writer()];
let lake: Lake = await connect({ timestamps: "string" });
lake = await connect(some<Varve.ConnectOptions>());
let inferredLake = await connect();
inferredLake = await connect({ warehouse: "w", timestamps: "string" });
export const named: Table<Order>[] = [await lake.table("a"), await inferredLake.table<Order>("a")];

// Literals take their types from the table's.
await orders.append([{ id: 1n, status: "new", tags: [], place: [1, 2] }]);
await orders.append([1n].map((id) => ({ id, status: "paid" as const, tags: ["a"] })));
await orders.append(
  (function* () {
    yield { id: 1n, status: "new" as const, tags: [] };
  })(),
);
await orders.append(some());
await orders.append(await Promise.resolve([]));
await orders.writer().write({ id: 1n, status: "new", tags: [] });
await orders.merge([{ id: 1n, status: "paid" }], { on: ["id"] });
await people.append([{ id: 1 }, { id: 2n, name: null }, { id: 3, name: undefined, home: { city: "Oslo" } }]);
await people.append(new Set([{ id: 1 }]));
await people.append([]);
await people.append(loose);
await people.append([loose, { id: loose, name: loose }]);
await people.append(people.scan());
await people.append(lake.sql<{ id: bigint }>("FROM a"));
await people.append([{ id: 1 }] as const);
await untyped.append([{ a: 1 }, { b: "x" }]);
await Promise.all(some<Order[]>().map((order) => orders.writer().write(order)));

// Every kind of source, alone and in unions.
await people.append(some<ArrowTable>());
await people.append(some<RecordBatch>());
await people.append(some<RecordBatch[]>());
await people.append(some<RecordBatchReader>());
await people.append(people.scan().batches());
await people.append(some<import("node:stream").Readable>());
await people.append({ file: "a.csv", delimiter: ";" });
await people.merge({ file: ["a.csv"] }, { on: ["id"] });
await people.merge(some<ArrowTable>(), { on: ["id"] });
await people.overwrite(some<Source<InputOf<typeof schema>>>(), { where: "id > 1" });
await orders.append(some<Order[] | AsyncIterable<Order> | ArrowTable | { file: string }>());
await untyped.merge(some<Source>(), some<Varve.MergeOptions>());
for (const table of [people, orders]) await table.append({ file: "a.csv" });
type Event = { kind: "click"; url: string } | { kind: "view"; urls: string[] };
await (
  await openTable<Event>("t")
).append([
  { kind: "click", url: "u" },
  { kind: "view", urls: [] },
]);

// Keys that the type lacks: columns that were added since, that the write adds, or that only a merge's source has.
const later = [{ id: 1, note: "x", address2: "y" }];
await people.alter({ addColumns: { note: "string", address2: "string" } });
await people.append(later);
const plural = [{ id: 1, names: ["x"] }];
await people.append(plural, { mergeSchema: true });
await people.overwrite(plural, some<Varve.OverwriteOptions>());
await people.merge([{ id: 1, names: ["x"] }], { on: ["id"], mergeSchema: true });
await people.merge([{ id: 1, op: "d", names: "x" }], {
  on: ["id"],
  sourceSchema: { op: "string", names: "string" },
  whenMatched: [{ where: "source.op = 'd'", delete: true }, { update: { name: sql`source.names` } }],
});
await people.merge([{ names: "x" }], { on: "target.name = source.names", sourceSchema: "names string" });
await people.merge([{ name: "x" }], { on: ["name"] });
await people.merge([{ id: loose.id, name: loose.name }], { on: ["id"] });
await people.merge(some<Partial<InputOf<typeof schema>>[]>(), { on: ["id"] });
await people.merge(some<Record<string, any>[]>(), { on: ["id"] });
await people.merge([{ name: "x" }], { on: some<("id" | "name")[]>() });
await people.merge(some<Record<string, unknown>[] & { id: bigint }[]>(), { on: ["id"] });

// `writeTable` takes rows of any type.
await writeTable("t", some<Record<string, unknown>[]>(), { schema });
await writeTable("t", some<{ id: number | null; name: unknown; address?: string | number }[]>(), { schema });
await writeTable("t", [{ n: 1n, d: 2n, l: Int32Array.of(1) }], { schema: { n: "int", d: "decimal(5,2)", l: ["int"] } });
await writeTable("t", [{ id: loose.id, name: some<{}>(), address: null }], { schema });
await writeTable("t", some<Record<string, string>[]>(), { schema: { a: "string not null", b: "int" } });
await writeTable("t", [{ a: 1 }], { schema: { a: "int" as string } });
await writeTable("t", [{ a: 1 }], { schema: "a int" });
await writeTable("t", [{ a: 1 }], some<Varve.WriteTableOptions>());
await writeTable("t", plural, { schema, mergeSchema: true });
await writeTable("t", some<Source>(), { schema });
await writeTable("t", { file: "a.csv" }, { schema });

// Generic wrappers.
export async function put<T>(table: Table<T>, rows: T[], source: Source<T>, options?: Varve.CommitOptions) {
  await table.append(rows, options);
  await table.append([rows[0]]);
  await table.overwrite(source);
  await table.writer().write(rows[0]);
  await table.transaction((tx) => tx.append(rows));
}
export async function upsert<T extends { id: bigint } & Record<string, unknown>, U extends T>(
  table: Table<T>,
  rows: U[],
) {
  await table.append(rows);
  await table.merge(rows, { on: ["id"] });
  await writeTable("t", rows, { schema });
}
export async function load<S extends Source<Order>, O extends Varve.CommitOptions, R extends Order>(
  source: S,
  options: O,
  row: R,
) {
  await orders.append(source, options);
  await orders.append([row]);
  await orders.writer().write(row);
}
export async function make<const S extends SchemaSpec>(spec: S, rows: InputOf<S>[], plain: Record<string, unknown>[]) {
  const made = await createTable("t", { schema: spec });
  const table: Table<RowOf<S>, InputOf<S>> = made;
  await table.append(rows);
  await writeTable("t", plain, { schema: spec });
}
export const open = <T>(options: TableOptions): Promise<Table<T>> => openTable<T>("t", options);
export async function openWith<O extends TableOptions>(options: O): Promise<number> {
  const table: Table<Order> = await openTable("t", options);
  await (await openTable("t", options)).append([{ a: 1 }]);
  return table.scan().count();
}

export const openInferred = <O extends TableOptions>(options: O) => openTable("t", options);
export const connectWith = async <O extends Varve.ConnectOptions>(options: O): Promise<Table<Order>> =>
  (await connect(options)).table("a");
export const putOne = <T>(writer: TableWriter<T>, row: T | Readonly<T>) => writer.write(row as T);
export const putPartial = <T>(table: Table<T, Partial<T>>, rows: T[]) => table.append(rows);
export const putKeyed = <T extends { id: bigint }>(table: Table<T>, rows: (T & { extra: string })[]) =>
  table.append(rows);
export const mergeBy = <T extends Record<string, unknown>, K extends keyof T & string>(
  table: Table<T>,
  rows: T[],
  on: K[],
) => table.merge(rows, { on });
export class Repository<T> {
  constructor(readonly table: Table<T>) {}
  async save(...rows: T[]) {
    return this.table.append(rows);
  }
}

// Signatures as types.
export const forward = (...args: Parameters<Table["append"]>) => untyped.append(...args);
export const forwardMerge = (...args: Parameters<typeof people.merge>) => people.merge(...args);
export const forwardWrite = (...args: Parameters<typeof writeTable>) => writeTable(...args);
export const forwardOpen = (...args: Parameters<typeof openTable>) => openTable(...args);
export const source: Source<Order> = some<Parameters<Table<Order>["append"]>[0]>();
export const order: Order = some<Parameters<TableWriter<Order>["write"]>[0]>();
export const bound: (rows: Order[]) => Promise<Varve.WriteResult> = orders.append.bind(orders);
export const sink: { append(rows: Order[]): Promise<unknown> } = orders;
export const fake: Pick<Table<Order>, "append"> = { append: (_: Source<Order>) => some<Promise<Varve.WriteResult>>() };

// Versions read out of options are numbers.
export const versions: (number | undefined)[] = [
  some<Varve.At>().version,
  some<Varve.AppVersion>().version,
  some<Varve.CommitOptions>().txn?.version,
  some<Varve.WriteTableOptions>().txn?.version,
  some<Varve.BranchOptions>().at?.version,
  some<Varve.TagOptions>().at?.version,
];
export const from: number | Varve.At | undefined = some<Varve.ChangesOptions>().from;
export const changed: bigint = (await orders.changes().toArray())[0]._commit_version;
export const changes: Varve.RowStream<Varve.RowChange<Order>> = some<ReturnType<Table<Order>["changes"]>>();

// Methods as callbacks, which are given an index or an event.
const callbackWriter = orders.writer();
some<Order[]>().forEach(callbackWriter.write, callbackWriter);
export const receipts: Promise<Varve.WriteResult>[] = some<Order[]>().map(callbackWriter.write.bind(callbackWriter));
export const perName = [["a"].map(orders.appVersion.bind(orders)), ["a"].map(orders.dropRef.bind(orders))];
export const opened: Promise<Table>[] = ["a"].map(lake.table.bind(lake));
export const onSignal: ((name: string) => unknown)[] = [
  callbackWriter.close.bind(callbackWriter),
  lake.close.bind(lake),
];
