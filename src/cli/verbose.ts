import { subscribe } from "node:diagnostics_channel";
import type { CommitEvent, MaintenanceEvent, RequestEvent, RuntimeEvent } from "../util/events/events.js";
import { byteSize, CLEAR_LINE, count, counted, note, printable, report, showsProgress } from "./terminal.js";

/** Prints every event of the process to standard error from now on. */
export function printEvents(): void {
  // A line of progress may be showing, which the event's line then replaces.
  const start = showsProgress() ? CLEAR_LINE : "";
  subscribe("varve", (event) => note(start + eventLine(event as RuntimeEvent)));
}

/** Prints, once for each table, the warning that a user must see even without `--verbose`. */
export function printUniFormWarnings(): void {
  const warned = new Set<string | undefined>();
  subscribe("varve", (given) => {
    const event = given as RuntimeEvent;
    if (event.type !== "warning" || event.code !== "UNIFORM_BEHIND" || warned.has(event.table)) return;
    warned.add(event.table);
    report("warning", event.message);
  });
}

/** An event as one line that is safe to show on a terminal. */
export function eventLine(event: RuntimeEvent): string {
  const parts = [
    ...partsOf(event),
    "error" in event && event.error && (event.error.reason ?? event.error.code ?? event.error.name),
    "durationMs" in event && `${Math.round(event.durationMs)} ms`,
  ];
  const table = "table" in event && event.table !== undefined ? ` (${event.table})` : "";
  return printable(`[${event.type}] ${parts.filter(Boolean).join(", ")}${table}`);
}

/** A part of an event's line. One that is not a string is left out. */
type Part = string | false | 0 | undefined;

function partsOf(event: RuntimeEvent): Part[] {
  switch (event.type) {
    case "commit":
      return commitParts(event);
    case "conflict": {
      const winner = event.winner === undefined ? "another writer" : `version ${event.winner}`;
      const next = event.next && { repair: "repairing", rerun: "running again" }[event.next];
      return [`${event.operation} lost attempt ${event.attempt} to ${winner}`, `rule ${event.rule}`, next];
    }
    case "wait":
      return [event.reason, event.service];
    case "request":
      return requestParts(event);
    case "query":
      return [event.outcome, event.rows !== undefined && count(event.rows, "row")];
    case "maintenance":
      return maintenanceParts(event);
    case "warning":
      return [`${event.code}: ${event.message.replace(/\.$/, "")}`];
  }
}

function commitParts(event: CommitEvent): Part[] {
  return [
    `${event.operation} at version ${event.version}`,
    event.executor && "on Spark",
    counted(event.rowsInserted, "row", "inserted"),
    counted(event.rowsUpdated, "row", "updated"),
    counted(event.rowsDeleted, "row", "deleted"),
    counted(event.filesAdded, "file", "added"),
    counted(event.filesMasked, "file", "masked"),
    counted(event.filesRemoved, "file", "removed"),
    event.bytesAdded && `${byteSize(event.bytesAdded)} written`,
    event.attempts > 1 && count(event.attempts, "attempt"),
  ];
}

function requestParts({ service, method, host, status, attempt, bytesSent, bytesReceived }: RequestEvent): Part[] {
  return [
    `${service} ${method} ${host}`,
    status === undefined ? "no answer" : `status ${status}`,
    attempt > 1 && `attempt ${attempt}`,
    bytesSent && `${byteSize(bytesSent)} sent`,
    bytesReceived && `${byteSize(bytesReceived)} received`,
  ];
}

function maintenanceParts(event: MaintenanceEvent): Part[] {
  return [
    `${event.task} ${event.outcome}`,
    event.dryRun && "dry run",
    event.version !== undefined && `version ${event.version}`,
    counted(event.versionsExpired, "version", "expired"),
    counted(event.filesAdded, "file", "added"),
    counted(event.filesRemoved, "file", "removed"),
    counted(event.filesDeleted, "file", "deleted"),
    event.bytesDeleted && `${byteSize(event.bytesDeleted)} freed`,
  ];
}
