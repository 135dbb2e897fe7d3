import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Answers, Failure, Question } from "../../shared/protocol.js";
import { queryOf, type Address } from "./address.js";

/** The state of a request. If it has neither an answer nor a failure, it is still pending. */
export interface State<Answer> {
  readonly answer?: Answer;
  readonly failure?: string;
}

const GONE = "The server does not answer. Is varve ui still running?";

export async function ask<Name extends Question>(
  question: Name,
  parameters: Address,
  signal: AbortSignal,
): Promise<State<Answers[Name]>> {
  try {
    const response = await fetch(`api/${question}${queryOf(parameters)}`, { signal });
    const body: unknown = await response.json();
    return response.ok ? { answer: body as Answers[Name] } : { failure: (body as Failure).message };
  } catch {
    return { failure: GONE };
  }
}

/**
 * Sends a request, and cancels it when the view is removed or its parameters change. When `stamp` changes, the request
 * is sent again and the old answer is kept meanwhile. A pending request is allowed to finish first, or a table that
 * changes often would never get an answer.
 */
export function useAnswer<Name extends Question>(
  question: Name,
  parameters: Address,
  stamp?: unknown,
): State<Answers[Name]> {
  const key = question + queryOf(parameters);
  const [state, setState] = useState<State<Answers[Name]> & { key?: string }>({});
  const refresh = useRef<() => void>(undefined);
  useEffect(() => refresh.current?.(), [stamp]);
  useEffect(() => {
    const leaving = new AbortController();
    let [isAsking, isStale] = [false, false];
    const run = async (): Promise<void> => {
      isStale = true;
      if (isAsking) return;
      for (isAsking = true; isStale && !leaving.signal.aborted;) {
        isStale = false;
        const next = await ask(question, parameters, leaving.signal);
        if (!leaving.signal.aborted) setState({ ...next, key });
      }
      isAsking = false;
    };
    refresh.current = () => void run();
    refresh.current();
    return () => leaving.abort();
  }, [key]);
  return state.key === key ? state : {};
}

export function Loading({ children }: { children: string }) {
  return (
    <p class="loading" role="status">
      {children}…
    </p>
  );
}

interface AnsweredProps<Answer> {
  readonly state: State<Answer>;
  readonly loading: string;
  readonly children: (answer: Answer) => ComponentChildren;
}

export function Answered<Answer>({ state: { answer, failure }, loading, children }: AnsweredProps<Answer>) {
  if (answer !== undefined) return <>{children(answer)}</>;
  return failure === undefined ? (
    <Loading>{loading}</Loading>
  ) : (
    <p class="notice damage" role="alert">
      {failure}
    </p>
  );
}
