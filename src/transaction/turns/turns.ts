import type { FormatContext } from "../../formats/format.js";
import { untilAborted } from "../../util/abort.js";
import type { CommitEvents } from "../commit-events.js";
import { TURN_RULES, type TurnRules } from "./rules.js";
import { TicketFolder } from "./ticket-folder.js";
import { Ticket, type TicketLifetime } from "./ticket.js";
import { Turn } from "./turn.js";

/** Every engine's readers and cleanup skip a folder whose name starts with an underscore. */
export const TURNS_FOLDER = "_varve/turns";
const LEASES_FOLDER = "_varve/leases";

/** When two processes take a lease at once, how many times the first checks whether the second has withdrawn. */
const LOOKS_AT_A_TIE = 4;

interface TurnsOptions {
  readonly lifetime?: TicketLifetime;
  readonly rules?: TurnRules;
  readonly branch?: string;
}

/** The right to do a job that one process at a time should do. It is advisory, and lapses if its process dies. */
export interface JobLease {
  /** It never throws. */
  release(): Promise<void>;
}

/**
 * The turns and leases of one table, for one handle. Handles coordinate only through the table's folder, even within
 * one process.
 */
export class Turns {
  readonly #root: string;
  readonly #context: FormatContext;
  readonly #options: TurnsOptions;
  readonly #folders = new Map<string, TicketFolder>();

  constructor(root: string, context: FormatContext, options: TurnsOptions = {}) {
    this.#root = root;
    this.#context = context;
    this.#options = options;
  }

  /** Branches share the tickets, because they race for the same metadata file. */
  onBranch(branch: string): Turns {
    return new Turns(this.#root, this.#context, { ...this.#options, branch });
  }

  /** For a write that is starting. The caller must `end` it. */
  begin(events: CommitEvents, { signal, maxTurnMs = Infinity }: { signal?: AbortSignal; maxTurnMs?: number }): Turn {
    const { lifetime, branch = "main" } = this.#options;
    const onWait = (durationMs: number): void => events.waiting("turn", durationMs);
    return new Turn(this.#folder(TURNS_FOLDER), { branch, lifetime, signal, maxTurnMs, onWait });
  }

  /** For a write that began on another table, and now opens this one. */
  join(turn: Turn): void {
    turn.include(this.#folder(TURNS_FOLDER));
  }

  /**
   * Undefined if another handle holds the job's lease. It does not wait for that one. Where the store refuses the
   * lease's file, the job goes ahead without it.
   */
  async tryLease(job: string, signal?: AbortSignal): Promise<JobLease | undefined> {
    const folder = this.#folder(`${LEASES_FOLDER}/${job}`);
    await untilAborted(folder.lookAfresh(), signal);
    if (folder.live.length > 0) return undefined;
    const ticket = await Ticket.take(folder, "any", this.#options.lifetime);
    if (!ticket) return { release: () => Promise.resolve() };
    let isAlone = false;
    try {
      isAlone = await outlastsOthers(folder, ticket.name, signal);
    } finally {
      if (!isAlone) await ticket.release();
    }
    return isAlone ? ticket : undefined;
  }

  #folder(name: string): TicketFolder {
    const { rules = TURN_RULES } = this.#options;
    if (!this.#folders.has(name)) this.#folders.set(name, new TicketFolder(this.#root, name, this.#context, rules));
    return this.#folders.get(name)!;
  }
}

/**
 * Whether this ticket ends up as the only one. A later ticket withdraws when it sees this one. If it stays, its owner
 * must have listed the folder before this one was written, and so holds the lease.
 */
async function outlastsOthers(folder: TicketFolder, own: string, signal: AbortSignal | undefined): Promise<boolean> {
  for (let looks = 0; ; looks++) {
    await untilAborted(folder.lookAfresh(), signal);
    const others = folder.live.filter(({ name }) => name !== own);
    if (others.length === 0) return true;
    if (looks === LOOKS_AT_A_TIE || others.some(({ name }) => folder.rules.precedes(name, own))) return false;
    await folder.context.environment.sleep(folder.pace.pollMs[1], signal);
  }
}
