import type { Environment } from "../../util/environment.js";
import { StorageError } from "../../util/errors.js";
import type { AwsCredentials } from "../../storage/options.js";
import type { SigV4Options } from "../catalog-options.js";
import type { Authenticator, Transport } from "./transport.js";

/** Signs requests with AWS Signature Version 4. The SDK is loaded by the first request. */
export function sigV4(options: SigV4Options, transport: Transport, environment: Environment): Authenticator {
  const { region, service = "execute-api" } = options;
  let source: Promise<() => Promise<AwsCredentials>> | undefined;
  return {
    async sign({ method, url, headers, body }) {
      const [{ SignatureV4 }, { Sha256 }, credentials] = await Promise.all([
        import("@smithy/signature-v4"),
        import("@aws-crypto/sha256-js"),
        (source ??= sourceOf(options)).then((provide) => provide()),
      ]);
      transport.hide(credentials.accessKeyId);
      transport.hide(credentials.sessionToken);
      const { protocol, hostname, host, pathname: path } = url;
      const query = Object.fromEntries(url.searchParams);
      const signed = await new SignatureV4({ service, region, credentials, sha256: Sha256 }).sign(
        { method, protocol, hostname, path, query, headers: { ...headers, host }, body },
        { signingDate: new Date(environment.now()) },
      );
      return signed.headers;
    },
  };
}

async function sourceOf({ credentials, region }: SigV4Options): Promise<() => Promise<AwsCredentials>> {
  if (credentials) return typeof credentials === "function" ? credentials : () => Promise.resolve(credentials);
  const { defaultProvider } = await import("@aws-sdk/credential-provider-node");
  const { awsRequestHandler } = await import("../../storage/proxy/aws.js");
  const chain = defaultProvider({ clientConfig: { region, requestHandler: awsRequestHandler() } });
  return () =>
    chain().catch(() => {
      throw new StorageError(
        "Found no AWS credentials to sign with. Set AWS_PROFILE, or the keys, or sigv4.credentials.",
      );
    });
}
