import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { eventLine } from "../../src/cli/verbose.js";
import { varve } from "../support/command.js";
import { tempFolder } from "../support/tables.js";

it("--verbose prints a line for each event to standard error, and leaves the result alone", async () => {
  const folder = tempFolder();
  const [table, file] = [join(folder, "or\x1b[2Jders\n"), join(folder, "rows.csv")];
  writeFileSync(file, "id,city\n1,canary\n2,canary\n");
  const { status, stdout, stderr } = await varve("write", table, file, "--verbose", "--json");
  expect([status, JSON.parse(stdout).rowsInserted]).toEqual([0, 2]);
  const lines = stderr.trimEnd().split("\n");
  expect(lines.filter((line) => !/^\[\w+\] [ -~]+$/.test(line) || line.includes("canary"))).toEqual([]);
  expect(lines).toContainEqual(expect.stringMatching(/^\[query\] ok, /));
  expect(lines.at(-1)).toMatch(
    /^\[commit\] \w+ at version 0, 2 rows inserted, 1 file added, .*or\\u001b\[2Jders\\n\)$/,
  );
});

it.each([
  [
    { type: "conflict", table: "/t", operation: "update", rule: "same-file", winner: 7, attempt: 1 },
    "[conflict] update lost attempt 1 to version 7, rule same-file (/t)",
  ],
  [
    { type: "conflict", table: "/t", operation: "delete", rule: "new-rows", winner: 8, attempt: 2, next: "repair" },
    "[conflict] delete lost attempt 2 to version 8, rule new-rows, repairing (/t)",
  ],
  [{ type: "wait", reason: "request", service: "s3", durationMs: 41.6 }, "[wait] request, s3, 42 ms"],
  [
    {
      type: "request",
      service: "s3",
      method: "PUT",
      host: "h",
      attempt: 2,
      durationMs: 3,
      bytesSent: 2048,
      error: { name: "Error", reason: "ECONNRESET" },
    },
    "[request] s3 PUT h, no answer, attempt 2, 2.0 KiB sent, ECONNRESET, 3 ms",
  ],
  [
    {
      type: "maintenance",
      table: "/t",
      task: "vacuum",
      outcome: "ok",
      durationMs: 0,
      dryRun: false,
      filesDeleted: 1,
      bytesDeleted: 9,
    },
    "[maintenance] vacuum ok, 1 file deleted, 9 B freed, 0 ms (/t)",
  ],
  [
    {
      type: "warning",
      code: "CACHE_NOT_CLEANED",
      message: "It is full.",
      error: { name: "StorageError", code: "STORAGE" },
    },
    "[warning] CACHE_NOT_CLEANED: It is full, STORAGE",
  ],
])("shows a $type event", (event, line) => {
  expect(eventLine(event)).toBe(line);
});
