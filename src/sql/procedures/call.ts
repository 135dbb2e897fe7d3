import { InputError, quoted } from "../../util/errors.js";
import { nameIn } from "../tokens/cursor.js";
import { withPosition } from "../tokens/error-positions.js";
import type { Call } from "../parser/maintenance.js";
import type { StatementOutcome } from "../session/results.js";
import type { Scope } from "../session/scope.js";
import { ADD_FILES } from "./add-files.js";
import { FILE_PROCEDURES } from "./files.js";
import type { Procedures } from "./procedure.js";
import { SNAPSHOT_PROCEDURES } from "./snapshots.js";

const PROCEDURES: Procedures = { ...FILE_PROCEDURES, ...ADD_FILES, ...SNAPSHOT_PROCEDURES };

export async function call({ procedure: name, args, start }: Call, scope: Scope): Promise<StatementOutcome> {
  const refuse = (message: string, at = start) => withPosition(new InputError(message), at);
  if (!Object.hasOwn(PROCEDURES, name))
    throw refuse(`Unknown procedure ${quoted(name)}. There are: ${Object.keys(PROCEDURES).join(", ")}.`);
  const procedure = PROCEDURES[name]!;
  const [positional = [], named = []] = `table ${procedure.parameters}`
    .split("|")
    .map((names) => names.split(" ").filter(Boolean));
  const known = [...positional, ...named];
  const given: Record<string, unknown> = {};
  for (const [index, argument] of args.entries()) {
    const key = argument.name ?? positional[index];
    if (key === undefined || key in given || !known.includes(key))
      throw refuse(`${name} takes each of these once: ${known.join(", ")}.`, argument.start);
    given[key] = argument.value;
  }
  if (typeof given.table !== "string") throw refuse(`${name} needs the table's name as a string.`);
  const missing = procedure.needs?.split(" ").find((key) => !(key in given));
  if (missing) throw refuse(`${name} needs ${missing}.`);
  return procedure.run(nameIn(given.table, start ?? 0), given, scope);
}
