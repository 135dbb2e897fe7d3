import type { Environment } from "../environment.js";
import { summaryOf } from "./error-summary.js";
import type { Emit, RequestEvent, Service } from "./events.js";

/** What an event says of a request. It has no path or query, which can hold partition values and signatures. */
interface Sent extends Pick<RequestEvent, "method" | "host"> {
  readonly attempt?: number | undefined;
  /**
   * The request's abort signal. An SDK passes nothing else through, so the attempt's number is looked up by it: see
   * `willSend`.
   */
  readonly signal?: object | undefined;
  readonly bytes?: number | undefined;
}

interface Answer {
  readonly status: number;
  /** The `Content-Length` header. */
  readonly length: string | null | undefined;
}

/** Reports the requests of one store or catalog. */
export class RequestEvents {
  readonly emit: Emit | undefined;
  readonly #service: Service;
  readonly #environment: Environment;
  readonly #attempts = new WeakMap<object, number>();

  constructor(service: Service, environment: Environment, emit: Emit | undefined) {
    this.emit = emit;
    this.#service = service;
    this.#environment = environment;
  }

  /** Says which attempt the requests with this signal belong to. */
  willSend(signal: AbortSignal, attempt: number): void {
    this.#attempts.set(signal, attempt);
  }

  /** Sends one HTTP request, and reports how it ended. `statusOf` finds the status in a reply that an SDK has thrown. */
  async observe<T>(
    sent: Sent,
    send: () => Promise<T>,
    answerOf: (reply: T) => Answer,
    statusOf?: (error: unknown) => number | undefined,
  ): Promise<T> {
    const start = this.#environment.elapsed();
    const { method, host, signal, bytes } = sent;
    const report = (end: Pick<RequestEvent, "status" | "bytesReceived" | "error">): void =>
      this.emit?.({
        type: "request",
        service: this.#service,
        method,
        host,
        attempt: sent.attempt ?? (signal && this.#attempts.get(signal)) ?? 1,
        durationMs: this.#environment.elapsed() - start,
        ...(bytes ? { bytesSent: bytes } : {}),
        ...end,
      });
    const reply = await send().catch((error: unknown) => {
      const status = statusOf?.(error);
      report(status ? { status } : { error: summaryOf(error) });
      throw error;
    });
    const { status, length } = answerOf(reply);
    // The length in the reply to a HEAD is that of a body which was not sent.
    const received = method === "HEAD" ? 0 : Number(length);
    report({ status, ...(received > 0 && { bytesReceived: received }) });
    return reply;
  }

  waiting(durationMs: number): void {
    this.emit?.({ type: "wait", reason: "request", service: this.#service, durationMs });
  }
}
