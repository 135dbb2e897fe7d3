import { defineConfig } from "vitest/config";

const peerSuite = (name) => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    testTimeout: 300_000,
    hookTimeout: 900_000,
  },
});

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/interop/**"],
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      peerSuite("interop"),
    ],
  },
});
