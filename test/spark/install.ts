import { fileURLToPath } from "node:url";
import { mavenClasspath } from "../support/java.js";
import { pythonEnvironment } from "../support/python.js";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));

/** Installs PySpark with pip and the formats' jars with Maven. It needs Python 3.10, Java 17 and Maven, or later. */
export default function install(project) {
  const python = pythonEnvironment("spark", here("requirements.txt"));
  const classpath = mavenClasspath(new URL("pom.xml", import.meta.url));
  project.provide("spark", { python, script: here("judge.py"), classpath });
}
