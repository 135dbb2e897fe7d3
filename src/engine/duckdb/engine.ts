import type { Session } from "./session.js";

export type { Session };

/** A connection to the engine, which is loaded on first use. The caller closes it. */
export async function openSession(signal?: AbortSignal): Promise<Session> {
  const { connect } = await import("./database.js");
  return connect(signal);
}

export async function withSession<T>(
  signal: AbortSignal | undefined,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const session = await openSession(signal);
  try {
    return await work(session);
  } finally {
    session.close();
  }
}
