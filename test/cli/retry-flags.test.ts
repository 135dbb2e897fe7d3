import { Command } from "commander";
import { expect, it } from "vitest";
import { COMMANDS } from "../../src/cli/commands.js";
import { takeConnection, withSpark } from "../../src/cli/connection.js";
import { withRetry } from "../../src/cli/flags/retry-flags.js";
import { createTable } from "../../src/index.js";
import { fileOf } from "../engine/sources/support.js";
import { varve } from "../support/command.js";
import { standInCatalog } from "../support/stand-in-catalog.js";

function retryFrom(flags) {
  const command = withRetry(withSpark(new Command()))
    .exitOverride()
    .configureOutput({ outputError: () => undefined });
  return takeConnection(command.parse(flags.split(" "), { from: "user" }).opts())[0].retry;
}

it("gives each flag to the option of its name, and leaves the other limits to the table", () => {
  expect(
    retryFrom("--retry-max-attempts 3 --retry-min-interval 250ms --retry-max-interval 1.5s --retry-total-timeout 2m"),
  ).toEqual({ maxAttempts: 3, minIntervalMs: 250, maxIntervalMs: 1500, totalTimeoutMs: 120_000 });
  expect(retryFrom("--retry-total-timeout 0")).toEqual({ totalTimeoutMs: 0 });
});

it.each([
  ["--retry-max-attempts 0", /at least 1/],
  ["--retry-max-attempts 2.5", /whole number/],
  ["--retry-total-timeout 30", /--retry-total-timeout.* with a unit/],
  ["--retry-min-interval -1s", /--retry-min-interval.* with a unit/],
  ["--retry-min-interval 2s --retry-max-interval 1s", /must not be longer than --retry-max-interval/],
  ["--retry-max-attempts 2 --spark sc://127.0.0.1", /cannot be used with option '--spark/],
])("refuses %s", (flags, message) => {
  expect(() => retryFrom(flags)).toThrow(message);
});

it("only the commands that never commit lack the flags", () => {
  const lacking = COMMANDS.filter(({ options }) => !options.some(({ long }) => long === "--retry-max-attempts"));
  expect(lacking.map((command) => command.name()).sort()).toEqual(
    ["changes", "check", "describe", "history", "refs", "register", "scan", "ui", "vacuum"].sort(),
  );
});

it.each([
  ["write", "ns.t", "FILE"],
  ["alter", "ns.t", "--add-column", "note=string"],
  ["tag", "ns.t", "first"],
  ["sql", "INSERT INTO ns.t VALUES (2)"],
])("%s stops after the attempts that it is allowed", async (...words) => {
  const { catalog, folder, quirks } = await standInCatalog();
  const properties = { "commit.retry.num-retries": 7 };
  await (await createTable("ns.t", { catalog, schema: { id: "int" }, properties })).append([{ id: 1 }]);
  let attempts = 0;
  quirks.intercept = (request, handle) => {
    if (request.method !== "POST") return undefined;
    attempts++;
    // A rival commits first. A refusal that no commit explains would be sent again as the same attempt.
    handle({ ...request, body: { requirements: [], updates: [] } });
    return { status: 409, json: { error: { type: "CommitFailedException", message: "Lost.", code: 409 } } };
  };
  const { status } = await varve(
    ...words.map((word) => (word === "FILE" ? fileOf("a.csv", "id\n2\n") : word)),
    ...["--catalog", catalog.uri, "--catalog-option", `local-folder=${folder}`, "--retry-max-attempts", "2"],
  );
  expect({ status, attempts }).toEqual({ status: 1, attempts: 2 });
});
