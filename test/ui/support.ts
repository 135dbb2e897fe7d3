import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { MAIN } from "../support/command.js";

/** Starts `varve ui`, and gives its address and a function that ends it and gives its status. */
export async function startUi(...args) {
  const child = spawn(process.execPath, [MAIN, "ui", ...args]);
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  const ended = once(child, "close");
  const { value: address } = await createInterface({ input: child.stdout })[Symbol.asyncIterator]().next();
  if (!address) throw new Error(`varve ui ended with ${(await ended)[0]}: ${log}`);
  const ask = async (question, parameters = {}) =>
    (await fetch(`${address}api/${question}?${new URLSearchParams(parameters)}`)).json();
  return { address, ask, log: () => log, stop: async () => (child.kill("SIGTERM"), (await ended)[0]) };
}

/** The system's Chromium. Playwright's own flags keep it from calling any service. */
export function launchBrowser() {
  const onPath = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("These tests need Chromium. Install it, or give its path in CHROMIUM.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
