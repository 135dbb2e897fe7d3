import { RestError, type RequestPolicyFactory } from "@azure/storage-blob";
import type { RequestEvents } from "../../util/events/request-events.js";

/** A step of the SDK's pipeline that reports each request. */
export function requestObserver(events: RequestEvents): RequestPolicyFactory {
  return {
    create: (next) => ({
      sendRequest(request) {
        const { method, url, abortSignal: signal, headers } = request;
        return events.observe(
          { method, host: new URL(url).host, signal, bytes: Number(headers.get("content-length")) },
          () => next.sendRequest(request),
          (reply) => ({ status: reply.status, length: reply.headers.get("content-length") }),
          (error) => (error instanceof RestError ? error.statusCode : undefined),
        );
      },
    }),
  };
}
