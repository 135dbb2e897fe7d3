import { VarveError } from "../../util/errors.js";
import type { Field } from "../../model/types/types.js";
import { engineErrorOf, type EngineError } from "../sql/engine-error.js";
import type { Session } from "./engine.js";
import { firstFailing, readingAll, unreadable } from "./failed-file.js";
import { mayConcernFile, type Diagnosis } from "../sql/failures.js";

/**
 * Diagnoses a table's file whose pages cannot be decoded. `rows` builds the query for a subset of the files and
 * columns.
 */
export function undecodedFile<File extends { readonly location: string }>(
  { engine, signal }: Session,
  files: readonly File[],
  columns: readonly Field[],
  rows: (session: Session, files: readonly File[], columns: readonly Field[]) => Promise<string>,
): Diagnosis {
  const search = async (session: Session): Promise<VarveError | undefined> => {
    session.diagnoses = false;
    const attempt = (some: readonly File[], wanted: readonly Field[]): Promise<EngineError | VarveError | undefined> =>
      rows(session, some, wanted).then(
        (query) => session.attempt(readingAll(query)),
        (error: unknown) => {
          if (!(error instanceof VarveError)) throw error;
          return engineErrorOf(error) ?? error;
        },
      );
    const file = await firstFailing(files, (some) => attempt(some, columns));
    if (!file) return undefined;
    const isWholeFile = (await attempt([file.item], [])) !== undefined;
    const column = isWholeFile
      ? undefined
      : await firstFailing([...new Set(columns)], (some) => attempt([file.item], some));
    const { failure } = column ?? file;
    return failure instanceof VarveError ? failure : unreadable(session, file.item.location, column?.item, failure);
  };
  return async (failure) => (mayConcernFile(failure) ? engine.withSession(signal, search) : undefined);
}
