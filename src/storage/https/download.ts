import { writeFile } from "node:fs/promises";
import { InputError, StorageError } from "../../util/errors.js";
import type { Emit } from "../../util/events/events.js";
import { RequestEvents } from "../../util/events/request-events.js";
import { withoutSecrets } from "../location.js";
import { Requests } from "../remote/requests.js";
import { RequestError } from "../remote/service.js";
import { systemEnvironment } from "../system-environment.js";
import { checkHoldsFile, discard, get } from "./get.js";

/** Copies the file at a URL to `path`, and starts again after a transient failure. The copy may be gzipped. */
export async function download(
  url: string,
  path: string,
  { signal, emit }: { readonly signal?: AbortSignal; readonly emit?: Emit },
): Promise<void> {
  const name = withoutSecrets(url);
  if (!URL.canParse(url)) throw new InputError(`${name} is not a valid URL.`);
  const events = new RequestEvents("https", systemEnvironment, emit);
  const copy = async (signal: AbortSignal, progress: () => void): Promise<void> => {
    const reply = await get(events, new URL(url), undefined, signal);
    if (reply.statusCode === 404 || reply.statusCode === 206) {
      discard(reply);
      if (reply.statusCode === 404) throw new InputError(`There is no file ${name}.`);
      throw RequestError.of(206, "the server sent only a part of it");
    }
    checkHoldsFile(reply, ["gzip"]);
    async function* chunks(): AsyncIterable<Uint8Array> {
      try {
        for await (const chunk of reply as AsyncIterable<Buffer>) {
          progress();
          yield chunk;
        }
      } catch {
        throw RequestError.of(undefined, "the download broke off");
      }
    }
    await writeFile(path, chunks(), { signal }).finally(() => reply.destroy());
  };
  await new Requests({}, systemEnvironment, events).send(copy, { signal }).catch((error: unknown) => {
    throw error instanceof RequestError ? new StorageError(`Cannot read ${name}: ${error.message}.`) : error;
  });
}
