import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { open } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { MAIN } from "../support/command.js";
import { filesIn, newTable, ORDERS, tempFolder } from "../support/tables.js";

/** Starts the command, presses Ctrl-C once `waiting` has resolved, and gives the exit status. */
async function interrupt(args, waiting, env = {}) {
  const child = spawn(process.execPath, [MAIN, ...args], { env: { PATH: process.env.PATH, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exit = once(child, "exit");
  await Promise.race([waiting(child), exit]);
  child.kill("SIGINT");
  return (await exit)[0];
}

async function silentServer() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, asked: () => once(server, "request") };
}

// Each limit is under the 30 seconds after which the request would time out by itself.
it.each([
  ["describe", "a.t"],
  ["history", "a.t"],
  ["scan", "a.t"],
  ["tag", "a.t", "x"],
  ["create", "a.t", "--schema", "id long"],
  ["sql", "SHOW TABLES IN a"],
])("Ctrl-C ends %s while the catalog does not answer", { timeout: 20_000 }, async (...args) => {
  const { url, asked } = await silentServer();
  expect(await interrupt([...args, "--catalog", url], asked)).toBe(130);
});

it("Ctrl-C ends a command while the store does not answer", { timeout: 20_000 }, async () => {
  const { url, asked } = await silentServer();
  const env = {
    AWS_ENDPOINT_URL: url,
    AWS_REGION: "us-east-1",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
  };
  expect(await interrupt(["describe", "s3://bucket/t"], asked, env)).toBe(130);
});

it("Ctrl-C ends a command that waits for a pipe or for standard input", { timeout: 40_000 }, async () => {
  const { location } = await newTable("delta", ORDERS);
  const [before, pipe] = [filesIn(location), join(tempFolder(), "rows.csv")];
  execFileSync("mkfifo", [pipe]);
  // Opening a pipe for writing ends when it has a reader, and so does writing more than it holds.
  const opened = () => open(pipe, "w").then((file) => onTestFinished(() => file.close()));
  const fed = ({ stdin }) => new Promise((resolve) => stdin.write(" ".repeat(2 ** 20), resolve));
  expect(await interrupt(["write", location, pipe], opened)).toBe(130);
  expect(await interrupt(["write", location, "-", "--file-format", "csv"], fed)).toBe(130);
  expect(await interrupt(["sql"], fed)).toBe(130);
  expect(filesIn(location)).toEqual(before);
});
