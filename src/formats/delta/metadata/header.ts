import { CorruptTableError } from "../../../util/errors.js";
import type { Action, RecordOf, TableAction } from "../log/actions.js";

/** The reconciled actions of a version, apart from `add` and `remove`. */
export interface NonFileActions {
  readonly protocol: Extract<TableAction, { kind: "protocol" }>;
  readonly metaData: Extract<TableAction, { kind: "metaData" }>;
  readonly txns: ReadonlyMap<string, RecordOf<"txn">>;
  readonly domains: ReadonlyMap<string, RecordOf<"domainMetadata">>;
}

/** The actions for a configuration that has not been committed yet. */
export function headerOf(
  protocol: RecordOf<"protocol">,
  metaData: RecordOf<"metaData">,
  origin: string,
  before?: NonFileActions,
): NonFileActions {
  const actions: Action[] = [
    { kind: "protocol", record: protocol, origin },
    { kind: "metaData", record: metaData, origin },
  ];
  return applyActions(before, actions, origin);
}

/**
 * Applies actions in order, so that a later one wins. `source` is named in the error if protocol or metadata is
 * missing.
 */
export function applyActions(
  before: NonFileActions | undefined,
  actions: readonly Action[],
  source: string,
): NonFileActions {
  let { protocol, metaData } = before ?? {};
  let txns: Map<string, RecordOf<"txn">> | undefined;
  let domains: Map<string, RecordOf<"domainMetadata">> | undefined;
  for (const action of actions) {
    if (action.kind === "protocol") protocol = action;
    if (action.kind === "metaData") metaData = action;
    if (action.kind === "txn") (txns ??= new Map(before?.txns)).set(action.record.appId, action.record);
    if (action.kind === "domainMetadata")
      (domains ??= new Map(before?.domains)).set(action.record.domain, action.record);
  }
  if (!protocol || !metaData)
    throw new CorruptTableError(`${source} has no ${protocol ? "metaData" : "protocol"} action.`);
  return {
    protocol,
    metaData,
    txns: txns ?? before?.txns ?? new Map(),
    domains: domains ?? before?.domains ?? new Map(),
  };
}
