import { defineConfig } from "vitest/config";

/** Suites that install things, and so need more than Node. Each has a folder and a script of its own. */
const INSTALLING = {
  interop: {},
  package: {},
  spark: {
    globalSetup: "test/spark/install.ts",
    // One worker that keeps its modules, so that every file talks to the same JVM.
    isolate: false,
    fileParallelism: false,
    sequence: { groupOrder: 1 },
  },
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: Object.keys(INSTALLING).map((name) => `test/${name}/**`),
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      ...Object.entries(INSTALLING).map(([name, options]) => ({
        test: { name, include: [`test/${name}/**/*.test.ts`], testTimeout: 300_000, hookTimeout: 900_000, ...options },
      })),
    ],
  },
});
