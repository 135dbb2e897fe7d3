import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const SUPPORT = fileURLToPath(new URL(".", import.meta.url));

/** Where the peers are installed. Git ignores it. */
export const CACHE = join(SUPPORT, "../../.cache");

/** Makes or reuses a virtual environment, brings its requirements up to date, and gives the path of its Python. */
export function pythonEnvironment(name, requirementsFile) {
  const folder = join(CACHE, name);
  const python = join(folder, "bin", "python");
  const run = (command, ...args) => execFileSync(command, args, { stdio: ["ignore", "inherit", "inherit"] });
  if (!existsSync(python)) run(process.env.PYTHON ?? "python3", "-m", "venv", folder);
  run(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--upgrade", "-r", requirementsFile);
  return python;
}

/** A long-lived Python script that ends in `peer.serve(...)`, whose functions can be called from here. */
export class PythonPeer {
  #child;
  #closed;
  #waiting = [];
  #log = "";
  #failure;

  constructor(python, script, { args = [], env = {}, cwd = undefined } = {}) {
    this.#child = spawn(python, [script, ...args], { cwd, env: { ...process.env, PYTHONPATH: SUPPORT, ...env } });
    this.#child.stderr.setEncoding("utf8").on("data", (text) => (this.#log = (this.#log + text).slice(-8000)));
    // A write to a peer that has died is reported below, with what it printed.
    this.#child.stdin.on("error", () => {});
    createInterface({ input: this.#child.stdout }).on("line", (line) => {
      const { result, error } = JSON.parse(line);
      const { resolve, reject } = this.#waiting.shift();
      if (error === undefined) resolve(result);
      else reject(new Error(error));
    });
    this.#closed = once(this.#child, "close")
      .then(([status, signal]) => `${script} ended with ${signal ?? status}:\n${this.#log}`, String)
      .then((message) => {
        this.#failure = new Error(message);
        for (const { reject } of this.#waiting.splice(0)) reject(this.#failure);
      });
  }

  /** Calls a function with keyword arguments. A bigint is sent as its digits; an exception rejects. */
  call(name, args = {}) {
    if (this.#failure) return Promise.reject(this.#failure);
    const line = JSON.stringify({ name, args }, (_, value) => (typeof value === "bigint" ? String(value) : value));
    return new Promise((resolve, reject) => {
      this.#waiting.push({ resolve, reject });
      this.#child.stdin.write(`${line}\n`);
    });
  }

  /** The script ends when its input does. One that is stuck is killed. */
  async close() {
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), 15_000);
    await this.#closed;
    clearTimeout(timer);
  }
}

/**
 * A JavaScript value, as a table with `timestamps: "string"` gives it, in the spelling of `peer.rows`: integers past
 * 2^53, NaN and the infinities as text, bytes as `0x` and hexadecimal, and a map as its `[key, value]` pairs.
 */
export function canonical(value) {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === "number") return Number.isFinite(value) ? value : String(value);
  if (value === null || typeof value !== "object") return value;
  if (value instanceof Date) throw new Error('A Date has lost its microseconds: use timestamps: "string".');
  if (value instanceof Uint8Array) return `0x${Buffer.from(value).toString("hex")}`;
  if (value instanceof Map || Array.isArray(value)) return Array.from(value, canonical);
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, canonical(member)]));
}
