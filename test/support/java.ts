import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CACHE } from "./python.js";

/** For a JVM that lives for seconds, and must start fast. */
export const QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto"];

/** Has Maven fetch the jars that the pom at a file URL names, and gives their class path. */
export function mavenClasspath(pom) {
  const folder = mkdtempSync(join(tmpdir(), "varve-maven-"));
  const listing = join(folder, "classpath.txt");
  const options = [`-Dmaven.repo.local=${join(CACHE, "maven")}`, `-Dmdep.outputFile=${listing}`];
  try {
    const args = ["--batch-mode", "--quiet", "--file", fileURLToPath(pom), ...options, "dependency:build-classpath"];
    execFileSync("mvn", args, {
      stdio: ["ignore", "inherit", "inherit"],
      env: { MAVEN_OPTS: QUICK_JVM.join(" "), ...process.env },
    });
    return readFileSync(listing, "utf8");
  } finally {
    rmSync(folder, { recursive: true });
  }
}
