import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it, vi } from "vitest";
import { connect, createTable } from "../../src/index.js";
import { run } from "../support/command.js";
import { range, tempFolder } from "../support/tables.js";
import { PROJECT, typeErrors } from "./support.js";

const SAMPLES = [
  "README.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
].flatMap((page) =>
  Array.from(readFileSync(page, "utf8").matchAll(/^```(.*)\n([^]*?)^```$/gm), ([, language, text], index) => ({
    name: `${page.replace(/^docs\/|\.md$/g, "")}-${index + 1}`,
    language,
    text,
  })),
);
const samplesIn = (language) => SAMPLES.filter((sample) => sample.language === language);

const ORDERS = {
  id: "long not null",
  customer: "string",
  customer_id: "long",
  amount: "decimal(12,2)",
  day: "date",
  placed_at: "timestamptz",
};

/** What the samples take for granted. */
const CONTEXT = `
import * as varve from "varve";
type Of<Spec extends varve.SchemaSpec> = varve.Table<varve.RowOf<Spec>, varve.InputOf<Spec>>;
declare global {
  const { connect, openTable, sql }: typeof varve;
  const orders: Of<${JSON.stringify(ORDERS)}>;
  const customers: Of<{ id: "long not null"; region: "string"; active: "boolean" }>;
  const rows: { id: number }[], changes: { id: number; op: string }[];
  const credentials: varve.AwsCredentials, accountName: string, accountKey: string, uri: string;
}`;

/** A folder with the tables and files that the samples name. */
async function newLake(format = "iceberg") {
  const folder = tempFolder();
  vi.setSystemTime("2023-12-01");
  const orders = await createTable(join(folder, "lake/orders"), { format, schema: ORDERS });
  for (const id of range(1, 6)) await orders.append([{ id, customer: "Ada", amount: "1.50", day: "2024-01-01" }]);
  const { snapshotId } = await orders.snapshot();
  if (format === "iceberg") await orders.createTag("before-import", { at: { version: 2 } });
  await createTable(join(folder, "lake/customers"), { schema: "id long, customer string, amount decimal(12,2)" });
  vi.useRealTimers();
  const csv = "id,customer,amount\n7,Grace,2.50\n";
  for (const name of ["orders.csv", "january.csv", "export.csv"]) writeFileSync(join(folder, name), csv);
  writeFileSync(join(folder, "february.csv.gz"), gzipSync(csv));
  writeFileSync(join(folder, "more.jsonl"), '{"id":8}\n');
  writeFileSync(join(folder, "nightly.sql"), "OPTIMIZE orders;");
  return { folder, snapshotId };
}

it("every block of the manual is checked below, or is a grammar or a diagram", () => {
  expect(new Set(SAMPLES.map(({ language }) => language))).toEqual(new Set(["ts", "sh", "sql", "text", "mermaid"]));
});

it("the TypeScript in the manual compiles", () => {
  const files = Object.fromEntries(samplesIn("ts").map(({ name, text }) => [`${name}.ts`, `${text}export {};`]));
  const wrong = "await orders.append([{ id: 1, amout: 1 }]); export {};";
  expect(typeErrors({ ...files, "context.d.ts": CONTEXT, "wrong.ts": wrong })).toEqual([
    expect.stringMatching(/wrong\.ts.*amout/),
  ]);
});

it.each(samplesIn("sh"))("the commands of $name run", async ({ text }) => {
  // CI itself runs the scripts of a clone.
  const { scripts } = JSON.parse(readFileSync("package.json", "utf8"));
  if (text.startsWith("npm ")) {
    for (const [, name] of text.matchAll(/npm (?:run )?(?!ci)([\w:]+)/g)) expect(scripts).toHaveProperty([name]);
    return;
  }
  const env = { ...process.env, PATH: join(PROJECT, "node_modules/.bin") + delimiter + process.env.PATH };
  const { folder } = await newLake(/--to iceberg|--drop-feature/.test(text) ? "delta" : undefined);
  const result = await run("bash", ["-eo", "pipefail", "-c", `exec </dev/null\n${text}`], { cwd: folder, env });
  expect(result, result.stderr).toMatchObject({ status: 0 });
});

it.each(samplesIn("sql"))("the SQL of $name runs", async ({ text }) => {
  const { folder, snapshotId } = await newLake();
  const lake = await connect({ warehouse: join(folder, "lake") });
  for (const statement of text.trim().split(/(?<=;(?: +--.*)?)\n+/))
    expect(await lake.sql(statement.replace("1234567890", String(snapshotId)))).not.toEqual([]);
});
