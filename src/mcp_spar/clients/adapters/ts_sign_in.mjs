// What the TypeScript SDK's OAuth support asks of an application: storage, and a browser's stand-in.
export class SignIn {
  #origin;
  #saved = {};
  #finishing;
  #lastPage;
  #lastDiscovery;

  // `given` is the `oauth` field of the connect operation.
  constructor(serverUrl, given) {
    const { redirect_uri: redirectUrl, client_id, client_secret } = given;
    if (client_id) this.#saved.client = { client_id, client_secret };
    this.clientMetadataUrl = given.client_metadata_url;
    this.#origin = new URL(serverUrl).origin;
    this.redirectUrl = redirectUrl;
    this.clientMetadata = {
      client_name: "mcp-spar ts-sdk",
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
  }

  get wasStarted() {
    return this.#lastPage !== undefined;
  }

  // Parallel calls can each open a page. A user answers one: the last, whose verifier is kept.
  async redirectToAuthorization(url) {
    this.#finishing = undefined;
    await (this.#lastPage = this.#visit(url));
  }

  // Hands over the redirect's parameters once, however many calls wait for them.
  finish(handOver) {
    return (this.#finishing ??= this.#lastPage.then((returned) => {
      // Another call's refresh may have cleared it while this page was open.
      this.#saved.discovery = this.#lastDiscovery;
      return handOver(returned);
    }));
  }

  // Approval is automatic, so the first redirect has the answer. It is not followed.
  async #visit(url) {
    if (url.origin !== this.#origin) {
      throw new Error("The sign-in page is not on the server under test.");
    }
    const location = (await fetch(url, { redirect: "manual" })).headers.get("location");
    if (!location) throw new Error("Sign-in was refused: no redirect");
    return new URL(location).searchParams;
  }

  clientInformation = () => this.#saved.client;
  saveClientInformation = (client) => void (this.#saved.client = client);
  tokens = () => this.#saved.tokens;
  // What was discovered is kept for one sign-in only, so that the SDK can notice a new issuer.
  saveTokens = (tokens) => void Object.assign(this.#saved, { tokens, discovery: undefined });
  codeVerifier = () => this.#saved.verifier;
  saveCodeVerifier = (verifier) => void (this.#saved.verifier = verifier);
  discoveryState = () => this.#saved.discovery;
  saveDiscoveryState = (discovery) => void (this.#saved.discovery = this.#lastDiscovery = discovery);

  invalidateCredentials(scope) {
    if (scope === "all") this.#saved = {};
    else delete this.#saved[scope];
  }
}
