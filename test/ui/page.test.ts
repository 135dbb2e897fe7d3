import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createTable, writeTable } from "../../src/index.js";
import { orders, ORDERS } from "../support/tables.js";
import { launchBrowser, startUi } from "./support.js";

const MARKUP = '<img src=x onerror="document.title=1">';
const LONG = { timeout: 30_000 };
let [folder, ui, browser, branched] = [];

beforeAll(async () => {
  folder = mkdtempSync(join(tmpdir(), "varve-test-"));
  branched = await createTable(join(folder, "sales", "orders"), { format: "iceberg", schema: ORDERS });
  await branched.append(orders(0, 60));
  await branched.createBranch("audit");
  await branched.createTag("first");
  await branched.branch("audit").append(orders(100, 101));
  await branched.update({ where: "id = 1", set: { customer: "new" } });
  await branched.delete({ where: "id = 2", userMetadata: { author: MARKUP } });
  const odd = {
    id: 2n ** 63n - 1n,
    at: "2024-01-31T13:45:00.000001Z",
    [MARKUP]: "a\u202eb",
    zero: -0,
    tags: ["", null],
  };
  const schema = { id: "long", at: "timestamptz", [MARKUP]: "string", zero: "double", tags: "list<string>" };
  await writeTable(join(folder, "odd"), [odd], { schema });
  await createTable(join(folder, "empty"), { format: "iceberg", schema: ORDERS });
  await writeTable(join(folder, "damaged"), orders(0, 3), { schema: ORDERS });
  rmSync(
    join(
      folder,
      "damaged",
      readdirSync(join(folder, "damaged")).find((name) => name.endsWith(".parquet")),
    ),
  );
  [ui, browser] = await Promise.all([startUi("--warehouse", folder, "--verbose"), launchBrowser()]);
});

afterAll(async () => {
  await Promise.all([browser?.close(), ui?.stop()]);
  rmSync(folder, { recursive: true });
});

/** The test fails if the page throws, breaks its content policy, or asks for anything outside its own address. */
async function visit(parameters = {}, options = {}) {
  const page = await browser.newPage(options);
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(ui.address) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${ui.address}?${new URLSearchParams(parameters)}`);
  return page;
}

const textsOf = (page, selector) => expect.poll(() => page.locator(selector).allTextContents(), LONG);

test("by keyboard alone: search the tables, open one, filter its rows, and go back", async () => {
  const page = await visit();
  await textsOf(page, "tbody th").toEqual(["damaged", "empty", "odd", "sales/orders"]);
  for (const key of ["Tab", "Tab", "o", "r", "d"]) await page.keyboard.press(key);
  await textsOf(page, "tbody td.number").toEqual(["59", expect.stringContaining("B"), "1"]);
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await textsOf(page, "h1").toEqual(["sales/orders"]);
  await page.getByRole("link", { name: "rows" }).press("Enter");
  await page.getByRole("link", { name: "Next" }).press("Enter");
  await textsOf(page, ".pager span").toEqual(["Rows 51 to 59"]);
  // The last page has no "Next", so the focus goes to the link beside it, and from there to "Next" on the first page.
  for (const label of ["Previous", "Next"]) {
    await textsOf(page, ".pager :focus").toEqual([label]);
    await page.keyboard.press("Enter");
  }
  await textsOf(page, ".pager span").toEqual(["Rows 51 to 59"]);
  await page.getByLabel("Filter").fill("id = 1");
  await page.getByLabel("As of").fill("first");
  await page.keyboard.press("Enter");
  await textsOf(page, "tbody td").toEqual(["1", "1", "c1", "1.50"]);
  await page.reload();
  await textsOf(page, "tbody td").toEqual(["1", "1", "c1", "1.50"]);
  await page.goBack();
  await textsOf(page, ".pager span").toEqual(["Rows 51 to 59"]);
  expect(await page.getByLabel("Filter").inputValue()).toBe("");
});

test("values are exact, and a table's text stays text", async () => {
  const page = await visit({ table: "odd", view: "rows" });
  await textsOf(page, "tbody td").toEqual([
    "1",
    "9223372036854775807",
    "2024-01-31T13:45:00.000001Z",
    "a\\u202eb",
    "-0",
    "[empty, null]",
  ]);
  await textsOf(page, "thead bdi").toContain(MARKUP);
  await page.locator(".opener").click();
  await textsOf(page, ".tree .tree dd").toEqual(["empty", "null"]);
  expect(await page.locator("main img").count()).toBe(0);
});

test("the history has branches, tags and charts, leads to a commit's changes, and shows new commits", async () => {
  const page = await visit({ table: "sales/orders", view: "history" });
  await textsOf(page, ".operation").toEqual(["deletemain", "update", "appendaudit", "appendfirst"]);
  expect(await page.locator("circle").evaluateAll((all) => all.map((it) => it.getAttribute("cx")))).toEqual([
    "8",
    "8",
    "24",
    "8",
  ]);
  await page.getByRole("img", { name: "Rows over time: from 60 to 59" }).waitFor();
  await page.locator(".commit").first().click();
  await textsOf(page, ".details dd").toContain(MARKUP);
  await branched.append(orders(200, 202));
  await textsOf(page, ".operation").toHaveLength(5);
  await textsOf(page, ".command code").toEqual([expect.stringMatching(/^varve restore \S+orders \d{13,}$/)]);
  await page.getByRole("img", { name: "Rows over time: from 60 to 61" }).waitFor();

  await page.locator(".commit", { hasText: "update" }).click();
  await page.getByRole("link", { name: "What it changed" }).click();
  await textsOf(page, ".change").toHaveLength(2);
  await page.getByLabel("Key").fill("id");
  await page.keyboard.press("Enter");
  await textsOf(page, ".change").toEqual(["before", "after"]);
});

test("every view of an empty and of a damaged table says so, and fits a narrow, dark window", async () => {
  const page = await visit({}, { viewport: { width: 360, height: 700 }, colorScheme: "dark" });
  const expected = {
    "empty overview": "It has not changed",
    "empty history": "Nothing has been committed yet.",
    "empty rows": "This version has no rows.",
    "empty changes": "Name an earlier version",
    "empty files": "has no data files",
    "empty check": "No damage was found",
    "damaged rows": "is missing",
    "damaged check": "The table is damaged",
    "odd files": "These files are not partitioned.",
    "odd history": "measured at 1 version",
    "nothing rows": "There is no table of this name here.",
  };
  for (const [place, text] of Object.entries(expected)) {
    const [table, view] = place.split(" ");
    await page.goto(`${ui.address}?${new URLSearchParams({ table, view })}`);
    await textsOf(page, "main").toEqual([expect.stringContaining(text)]);
    expect(await page.evaluate("document.documentElement.scrollWidth"), place).toBe(360);
  }
});

test("leaving a view cancels its query", async () => {
  const slow = "sleep_ms(20000 + id) IS NOT NULL";
  const page = await visit({ table: "sales/orders", view: "rows", where: slow });
  await textsOf(page, "[role=status]").toEqual(["Reading rows…"]);
  // The query must have begun, and nothing tells when it has.
  await page.waitForTimeout(700);
  expect(ui.log()).not.toContain("cancelled");
  await page.getByRole("link", { name: "files" }).click();
  await expect.poll(ui.log, LONG).toContain("cancelled");
});
