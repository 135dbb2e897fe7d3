import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { storeContract } from "./support/contract.js";

storeContract("the local disk", () => {
  const root = mkdtempSync(join(tmpdir(), "varve-store-"));
  return { root, stop: () => rmSync(root, { recursive: true }) };
});
