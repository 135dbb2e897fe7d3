import { z } from "zod";
import type { Environment } from "../../util/environment.js";
import { InputError } from "../../util/errors.js";
import type { CatalogOptions, OAuthOptions } from "../catalog-options.js";
import { CancelledError, sharedLoad } from "../../storage/cancellation.js";
import { HEADER_VALUE } from "./check-options.js";
import { sigV4 } from "./sigv4.js";
import { CatalogError, readReply, type Authenticator, type HttpRequest, type Transport } from "./transport.js";

/** `tokenUri` is where the catalog grants OAuth2 tokens, unless the options name another address. */
export function authenticatorFor(
  { token, oauth, sigv4 }: CatalogOptions,
  tokenUri: string,
  transport: Transport,
  environment: Environment,
): Authenticator {
  if (sigv4) return sigV4(sigv4, transport, environment);
  if (oauth) return new ClientCredentials(oauth, tokenUri, transport, environment);
  if (token === undefined) return { sign: ({ headers }) => Promise.resolve(headers) };
  if (typeof token === "string") return { sign: (request) => Promise.resolve(withBearer(request, token, transport)) };
  return { sign: async (request) => withBearer(request, await token(), transport), forget: () => undefined };
}

export function withBearer({ headers }: HttpRequest, token: unknown, transport: Transport): HttpRequest["headers"] {
  if (typeof token !== "string" || !HEADER_VALUE.test(token)) {
    throw new InputError("The catalog's token must be printable ASCII, and not empty.");
  }
  transport.hide(token);
  return { ...headers, authorization: `Bearer ${token}` };
}

const FORM_HEADERS = { "content-type": "application/x-www-form-urlencoded", accept: "application/json" };

const grant = z.object({ access_token: z.string().regex(HEADER_VALUE), expires_in: z.coerce.number().nullish() });

/** The fraction of a token's lifetime after which it is replaced. */
const USEFUL_LIFE = 0.8;

/** OAuth2 client credentials. A token is renewed on use, not by a timer, which would keep the process alive. */
class ClientCredentials implements Authenticator {
  readonly #options: OAuthOptions;
  readonly #url: URL;
  readonly #transport: Transport;
  readonly #environment: Environment;
  #held: { readonly token: string; readonly until: number } | undefined;
  #fetching: Promise<string> | undefined;

  constructor(options: OAuthOptions, tokenUri: string, transport: Transport, environment: Environment) {
    this.#options = options;
    this.#url = new URL(options.tokenUri ?? tokenUri);
    this.#transport = transport;
    this.#environment = environment;
  }

  async sign(request: HttpRequest): Promise<HttpRequest["headers"]> {
    const held = this.#held && this.#environment.elapsed() < this.#held.until ? this.#held.token : undefined;
    const token =
      held ?? (await sharedLoad(() => (this.#fetching ??= this.#fetch().finally(() => (this.#fetching = undefined)))));
    return withBearer(request, token, this.#transport);
  }

  forget({ authorization }: HttpRequest["headers"]): void {
    if (authorization === `Bearer ${this.#held?.token}`) this.#held = undefined;
  }

  async #fetch(): Promise<string> {
    const { clientId, clientSecret, scope = "catalog" } = this.#options;
    const form = new URLSearchParams({ grant_type: "client_credentials", client_secret: clientSecret, scope });
    if (clientId !== undefined) form.set("client_id", clientId);
    const [task, asked] = ["get an OAuth2 token", this.#environment.elapsed()];
    this.#transport.hide(clientSecret);
    try {
      const reply = await this.#transport.send(
        { method: "POST", url: this.#url, headers: FORM_HEADERS, body: String(form) },
        task,
      );
      const { access_token: token, expires_in: seconds } = readReply(grant, reply, task);
      this.#held = { token, until: asked + (seconds ?? Infinity) * 1000 * USEFUL_LIFE };
      return token;
    } catch (error) {
      if (error instanceof CancelledError) throw error;
      // The catalog request that needed the token was never sent, so drop the status, which says nothing about its
      // table.
      const { message, retryable } = error as CatalogError;
      throw new CatalogError(message, { outcomeUnknown: false, retryable });
    }
  }
}

/** Exchanges a token of an RFC 8693 type for a bearer token. The catalog's own token is the actor. */
export async function exchangeToken(
  subject: { readonly token: string; readonly type: string; readonly scope: string },
  url: URL,
  authenticator: Authenticator,
  transport: Transport,
): Promise<string> {
  const task = "exchange the table's token";
  const form = new URLSearchParams({
    grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
    scope: subject.scope,
    subject_token: subject.token,
    subject_token_type: subject.type,
  });
  transport.hide(subject.token);
  try {
    const signed = await authenticator.sign({ method: "POST", url, headers: FORM_HEADERS, body: String(form) });
    const actor = /^Bearer (.+)/.exec(signed.authorization ?? "")?.[1];
    if (actor !== undefined) {
      form.set("actor_token", actor);
      form.set("actor_token_type", "urn:ietf:params:oauth:token-type:access_token");
    }
    const reply = await transport.send({ method: "POST", url, headers: signed, body: String(form) }, task);
    return readReply(grant, reply, task).access_token;
  } catch (error) {
    if (!(error instanceof CatalogError)) throw error;
    // The request that needed the token was never sent.
    throw new CatalogError(error.message, { outcomeUnknown: false, retryable: false });
  }
}
