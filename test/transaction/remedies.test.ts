import { describe, expect, test } from "vitest";
import { FORMATS, newLake } from "./lake.js";
import { MASKS } from "./rows.js";

const ONE_FILE = { files: [["1:a", "2:a"]] };

/** The message of a write that has one attempt and is overtaken by the rival, or undefined if it commits. */
async function failure(format, mine, theirs, { table = {}, ...options } = {}) {
  const lake = await newLake(format, table);
  const work = async (tx) => (await mine(tx), lake.open().run(theirs));
  const writing = lake.open().run(work, { retry: { maxAttempts: 1 }, ...options });
  return writing.then(
    () => undefined,
    (error) => error.message,
  );
}

describe.each(FORMATS)("%s", (format) => {
  const masked = { table: { ...ONE_FILE, properties: MASKS[format].vectors } };
  const deleteOne = (tx) => tx.delete([1]);
  const readAndAppend = (key) => async (tx) => (await tx.read([key]), tx.append("1:x"));

  test.each([
    ["appended-rows", deleteOne, (tx) => tx.append("1:r"), '"write-serializable"', { isolation: "write-serializable" }],
    ["new-rows", deleteOne, readAndAppend(2), '"snapshot"', { isolation: "snapshot" }],
    ["same-file", deleteOne, (tx) => tx.delete([2]), "merge-on-read", masked],
    ["read-file", readAndAppend(1), (tx) => tx.delete([2]), "merge-on-read", masked],
  ])("the remedy for %s is given, and works", async (rule, mine, theirs, remedy, remedied) => {
    const message = await failure(format, mine, theirs, { table: ONE_FILE });
    for (const part of [`"${rule}"`, remedy, "retry.maxAttempts"]) expect(message).toContain(part);
    expect(await failure(format, mine, theirs, { table: ONE_FILE, ...remedied })).toBeUndefined();
  });

  test("two writers of one application are told to use two", async () => {
    const claim = (appId) => (tx) => tx.claim(appId, 1);
    expect(await failure(format, claim("a"), claim("a"))).toContain("their own appId");
    expect(await failure(format, claim("a"), claim("b"))).toBeUndefined();
  });

  test("no remedy is given that would not help", async () => {
    const validate = async (tx) => (await tx.read(), tx.alter("2"));
    const messages = [
      await failure(format, deleteOne, deleteOne, masked),
      await failure(format, validate, (tx) => tx.append("1:r")),
      await failure(format, validate, deleteOne),
    ];
    for (const message of messages) expect(message).toContain("Nothing was committed. Try again");
  });

  test.each([{}, { maxAttempts: 1 }])("work that cannot run again fails at once with retry %j", async (retry) => {
    const message = await failure(format, deleteOne, (tx) => tx.append("1:r"), { runsOnce: true, retry });
    expect(message).toMatch(/Run it again\. .*"appended-rows".*"write-serializable".*transaction\(\)/);
    expect(message).not.toContain("more retries");
  });
});
