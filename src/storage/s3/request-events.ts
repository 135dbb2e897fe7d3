import type { S3Client } from "@aws-sdk/client-s3";
import type { RequestEvents } from "../../util/events/request-events.js";

interface HttpRequest {
  readonly method: string;
  readonly hostname: string;
  readonly port?: number;
  readonly headers: Readonly<Record<string, string>>;
}

interface HttpResponse {
  readonly statusCode: number;
  readonly headers: Readonly<Record<string, string>>;
}

interface Handler {
  handle(request: HttpRequest, options?: { abortSignal?: object }): Promise<{ response: HttpResponse }>;
}

/** Reports each request that the client sends. This wraps its HTTP handler, as no middleware is given the signal. */
export function observeRequests(client: S3Client, events: RequestEvents): void {
  const handler = client.config.requestHandler as Handler;
  const handle = handler.handle.bind(handler);
  handler.handle = (request, options) => {
    const { method, hostname, port, headers } = request;
    const host = port ? `${hostname}:${port}` : hostname;
    return events.observe(
      { method, host, signal: options?.abortSignal, bytes: Number(headers["content-length"]) },
      () => handle(request, options),
      ({ response }) => ({ status: response.statusCode, length: response.headers["content-length"] }),
    );
  };
}
