import type { Answers, Question } from "../shared/protocol.js";
import { alterations, configuration } from "./configuration.js";
import { files, size } from "./files.js";
import { check, summary } from "./health.js";
import { head, history, oldest } from "./history.js";
import { changes, rows } from "./rows.js";
import type { PageRequest } from "./tables.js";

export const ANSWERS: { readonly [Name in Question]: (request: PageRequest) => Promise<Answers[Name]> } = {
  tables: async (request) => ({
    isOne: request.scope.table !== undefined,
    tables: (await request.list()).map(({ name, error }) => ({ name, error: error?.detail })),
  }),
  head,
  summary,
  configuration,
  alterations,
  history,
  oldest,
  size,
  rows,
  changes,
  files,
  check,
};
