import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { CACHE, pythonEnvironment } from "../support/python.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Installs PySpark with pip and the formats' jars with Maven. It needs Python 3.10, Java 17 and Maven, or later. */
export default function install(project) {
  const python = pythonEnvironment("spark", here("requirements.txt"));
  const listing = join(CACHE, "spark", "classpath.txt");
  const options = [`-Dmaven.repo.local=${join(CACHE, "maven")}`, `-Dmdep.outputFile=${listing}`];
  execFileSync(
    "mvn",
    ["--batch-mode", "--quiet", "--file", here("pom.xml"), ...options, "dependency:build-classpath"],
    {
      stdio: ["ignore", "inherit", "inherit"],
    },
  );
  project.provide("spark", { python, script: here("judge.py"), classpath: readFileSync(listing, "utf8") });
}
