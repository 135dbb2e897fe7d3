import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { expect, inject, it, onTestFinished } from "vitest";
import { PythonPeer } from "../../support/python.js";
import { FORMATS } from "../../support/tables.js";
import { expectSameProgram } from "./program.js";

it("the same program gives the same tables on a standalone master with two workers", { timeout: 900_000 }, async () => {
  const { python, classpath } = inject("spark");
  const script = fileURLToPath(new URL("cluster.py", import.meta.url));
  const cluster = new PythonPeer(python, script, { args: [classpath, tmpdir()] });
  onTestFinished(() => cluster.close());
  const address = `sc://127.0.0.1:${await cluster.call("connect_port")}`;
  for (const format of FORMATS) await expectSameProgram(format, {}, address);
  expect((await cluster.call("tasks_by_executor")).map((tasks) => tasks > 0)).toEqual([true, true]);
});
