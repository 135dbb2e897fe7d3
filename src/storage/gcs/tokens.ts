import { messageOf } from "../../util/errors.js";
import { obtainCredentials } from "../remote/service.js";
import type { GcsOptions, GoogleAuthClient } from "./options.js";

/** The narrower scopes for storage do not let a federated identity impersonate a service account. */
const SCOPE = "https://www.googleapis.com/auth/cloud-platform";

/** Gives the access token for the next request. */
export function tokenSource(options: GcsOptions): () => Promise<string> {
  const { accessToken } = options;
  let client: GoogleAuthClient | Promise<GoogleAuthClient> | undefined = options.authClient;
  const fromClient = async () => {
    client ??= googleAuth(options);
    const given = await (await client).getAccessToken().catch(hideFileText);
    return typeof given === "string" ? given : given?.token;
  };
  return () =>
    obtainCredentials("Google Cloud", async () => {
      const token = typeof accessToken === "function" ? await accessToken() : (accessToken ?? (await fromClient()));
      if (typeof token !== "string" || !/^[\x21-\x7e]+$/.test(token))
        throw new Error("the access token is empty, or has characters that no token has");
      return token;
    });
}

/** Google's library finds the credentials, and keeps each token until shortly before it expires. */
async function googleAuth({ keyFile, credentials }: GcsOptions): Promise<GoogleAuthClient> {
  const { GoogleAuth } = (await import("google-auth-library")).default;
  // No request needs a project. Without one, the library would run gcloud and ask the metadata server to find it.
  return new GoogleAuth({ keyFile, credentials, scopes: SCOPE, projectId: "-" });
}

/** A syntax error quotes the text around it, which here is a key. */
function hideFileText(error: unknown): never {
  throw /valid JSON|in JSON/.test(messageOf(error)) ? new Error("the file of credentials is not valid JSON") : error;
}
