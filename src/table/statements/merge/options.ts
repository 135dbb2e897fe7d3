import type { DialectOptions } from "../../shared/dialect.js";
import { InputError } from "../../../util/errors.js";
import { checkKeys } from "../../../util/known-keys.js";
import type { SchemaSpec } from "../../../model/schema/schema-spec.js";
import type { TableConfiguration } from "../../../model/table/configuration.js";
import type { Sql } from "../../../util/sql-fragment.js";
import { type Where } from "../../shared/options.js";
import type { Assignments } from "../update.js";
import { identifierKey } from "../identifier-key.js";
import type { AppendOptions } from "../append.js";

/**
 * The options of `merge`. In its conditions and expressions, the table's row is called `target` and the new row
 * `source`.
 */
export interface MergeOptions<Input = Record<string, unknown>> extends AppendOptions, DialectOptions {
  /**
   * The key columns, or any condition such as `target.id = source.id AND target.day >= '2024-01-01'`. By default the
   * table's identifier fields.
   *
   * A null key matches nothing. The equalities in the condition decide which files are read.
   */
  readonly on?: readonly (keyof Input & string)[] | Sql | string;
  /** What to do with a target row that a source row matches. The first clause whose `where` holds is applied. */
  readonly whenMatched?: readonly (UpdateClause<Input, "all"> | DeleteClause)[];
  /** What to do with a source row that matches no target row. */
  readonly whenNotMatched?: readonly InsertClause<Input>[];
  /** What to do with a target row that no source row matches. With this option, the merge reads every file. */
  readonly whenNotMatchedBySource?: readonly (UpdateClause<Input> | DeleteClause)[];
  /** The types of the source's columns that the table lacks, or that are to be read as another type. */
  readonly sourceSchema?: SchemaSpec | string;
}

/**
 * Updates the target rows for which `where` holds. `"all"` sets every column that the source row has, and the other
 * columns keep their values.
 */
export interface UpdateClause<Input, All = never> {
  readonly where?: Where;
  readonly update: Assignments<Input> | All;
}

/** Deletes the target rows for which `where` holds. */
export interface DeleteClause {
  readonly where?: Where;
  readonly delete: true;
}

/** Inserts the source rows for which `where` holds. `"all"` takes every column that a row has. */
export interface InsertClause<Input> {
  readonly where?: Where;
  readonly insert: Assignments<Input> | "all";
}

export const MERGE_KEYS = [
  "on",
  "dialect",
  "whenMatched",
  "whenNotMatched",
  "whenNotMatchedBySource",
  "sourceSchema",
  "mergeSchema",
  "onBadRow",
];

export interface Clause {
  readonly when: "whenMatched" | "whenNotMatched" | "whenNotMatchedBySource";
  readonly action: "update" | "delete" | "insert";
  readonly where: Where | undefined;
  /** Absent for a delete. */
  readonly set?: object | "all";
}

const ACTIONS = {
  whenMatched: ["update", "delete"],
  whenNotMatched: ["insert"],
  whenNotMatchedBySource: ["update", "delete"],
} as const;

const WHENS = Object.keys(ACTIONS) as Clause["when"][];

export type MergeOn = NonNullable<MergeOptions["on"]>;

export function onOf({ on }: MergeOptions, configuration: TableConfiguration): MergeOn {
  return on === undefined ? identifierKey(configuration) : on;
}

export function isUpsert(options: MergeOptions): boolean {
  return WHENS.every((when) => options[when] === undefined);
}

/** With no clauses, a merge is an upsert. */
export function clausesOf(options: MergeOptions): Clause[] {
  const lists = isUpsert(options) ? { whenMatched: [{ update: "all" }], whenNotMatched: [{ insert: "all" }] } : options;
  const clauses = WHENS.flatMap((when) => {
    const list: unknown = (lists as Partial<Record<Clause["when"], unknown>>)[when] ?? [];
    if (!Array.isArray(list)) throw new InputError(`${when} must be an array of clauses.`);
    return list.map((clause: Record<string, unknown>, index) => {
      const parsed = parseClause(when, clause);
      if (parsed.where === undefined && index < list.length - 1) {
        throw new InputError(`Only the last clause of ${when} may have no where: the later ones could never apply.`);
      }
      return parsed;
    });
  });
  if (clauses.length === 0)
    throw new InputError("A merge needs at least one clause. Leave them all out for an upsert.");
  if (options.onBadRow !== undefined && clauses.some(({ when }) => when === "whenNotMatchedBySource")) {
    throw new InputError(
      "onBadRow does not go with whenNotMatchedBySource: the target's row of a bad row would count as not matched, " +
        "and be deleted or changed.",
    );
  }
  return clauses;
}

function parseClause(when: Clause["when"], clause: Record<string, unknown>): Clause {
  checkKeys(clause, ["where", ...ACTIONS[when]], `a clause of ${when}`);
  const [action, other] = ACTIONS[when].filter((key) => clause[key] !== undefined);
  if (!action || other || (action === "delete" && clause.delete !== true)) {
    throw new InputError(
      `Each clause of ${when} needs one of: ${ACTIONS[when].join(", ").replace("delete", "delete: true")}.`,
    );
  }
  if (clause[action] === "all" && when === "whenNotMatchedBySource") {
    throw new InputError(`"all" takes its values from a source row, and ${when} has none.`);
  }
  return {
    when,
    action,
    where: clause.where as Where | undefined,
    set: action === "delete" ? undefined : (clause[action] as object),
  };
}
