import { fileURLToPath } from "node:url";
import { expect, it } from "vitest";
import { run } from "../support/command.js";
import { FORMATS, tempFolder } from "../support/tables.js";

const SCRIPT = fileURLToPath(new URL("full-disk.js", import.meta.url));

/** The disk is a 1 MiB file system in a mount namespace of the process's own. */
const onSmallDisk = (folder, ...command) =>
  run("unshare", [
    "-rm",
    "sh",
    "-c",
    'mount -t tmpfs -o size=1m tmpfs "$0" && TMPDIR="$0" exec "$@"',
    folder,
    ...command,
  ]);

it.for(FORMATS)("a full disk gives a clear error and leaves a %s table as it was", async (format, { skip }) => {
  const folder = tempFolder();
  skip((await onSmallDisk(folder, "true")).status !== 0, "this machine allows no private mount");
  const { stdout, stderr } = await onSmallDisk(folder, process.execPath, SCRIPT, folder, format);
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual({
    outcomes: Array(6).fill({
      code: "STORAGE",
      message: expect.stringMatching(/^[^{]*: no space left on device\./),
      unchanged: true,
    }),
    large: [
      `Cannot write in ${folder}/table: no space left on device.`,
      `Cannot write ${folder}/out.parquet: no space left on device.`,
      `Cannot keep temporary files in ${folder}: no space left on device. To use another folder, set the runtime's tempFolder, or else TMPDIR.`,
    ].map((detail) => ({ code: "STORAGE", detail, unchanged: true })),
    ids: [1, 2, 4],
  });
});
