import { allEnded } from "../model/promises.js";
import type { DataStore, LocalFile } from "../storage/store.js";
import type { Session } from "./engine.js";
import { plainPath } from "./plain-path.js";
import type { SparseParquet } from "./sparse-parquet.js";

/** A data file as DuckDB can open it. */
export interface OpenFile {
  readonly path: string;
  /** For a remote file. Only its footer has been fetched. */
  readonly sparse?: SparseParquet;
}

/** The files stay until the session closes, or releases them. */
export async function openFiles(
  session: Session,
  store: DataStore,
  files: readonly { readonly location: string }[],
): Promise<OpenFile[]> {
  const locations = files.map(({ location }) => location);
  const loan = await store.lend(locations);
  session.hold(loan);
  const open = async ({ path, copy }: LocalFile, index: number): Promise<OpenFile> => {
    if (!copy) return { path: await plainPath(path) };
    const { SparseParquet } = await import("./sparse-parquet.js");
    return {
      path: await plainPath(path),
      sparse: await SparseParquet.open(locations[index]!, path, copy, session.signal),
    };
  };
  return allEnded(loan.files.map(open));
}
