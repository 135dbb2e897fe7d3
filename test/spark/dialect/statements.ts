import { readFileSync } from "node:fs";

/** The statements of a file in this folder, each of which is one line. */
export const statementsIn = (file) =>
  readFileSync(new URL(file, import.meta.url), "utf8")
    .split("\n")
    .filter((line) => line !== "" && !line.startsWith("--"))
    .map((line) => line.replace(/;$/, ""));

/** Whether the order of a query's rows is part of its answer. */
export const isOrdered = (query) => /ORDER BY (?:[^()]|\((?:[^()]|\([^()]*\))*\))*$/.test(query);
