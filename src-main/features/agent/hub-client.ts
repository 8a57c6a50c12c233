import { createSecureContext, type ConnectionOptions, rootCertificates } from 'node:tls';
import type { z } from 'zod';
import { isLocal } from '../../../src-shared/server.ts';
import { Link, type Reply, type Request } from '../../connectors/web/portal/link.ts';
import { readTrustedCertificates } from '../../platform/tls/keystore.ts';
import type { AgentConfig } from './config.ts';
import { generateKeys, type InstanceKeys } from './envelopes.ts';
import { HUB_VERSION_PATH } from './protocol.ts';
import { type Credentials, signIn } from './tokens.ts';

const TOKEN_REUSE_MS = 30_000;

async function trustOf({ CaFile, HubCertificate }: AgentConfig): Promise<ConnectionOptions | undefined> {
  if (CaFile === undefined && HubCertificate === undefined) return undefined;
  const authorities = CaFile === undefined ? rootCertificates : await readTrustedCertificates(CaFile);
  const ca = HubCertificate === undefined ? [...authorities] : [...authorities, HubCertificate];
  return { secureContext: createSecureContext({ ca, allowPartialTrustChain: true }) };
}

/** Signed requests to the hub, over connections of their own. */
export class HubLink {
  #token?: { header: Promise<string>; at: number };

  constructor(
    readonly link: Link,
    private readonly credentials: Credentials,
  ) {}

  async send(request: Request): Promise<Reply> {
    return this.link.send(await this.#signed(request));
  }

  async json<Schema extends z.ZodType>(request: Request, schema: Schema): Promise<z.output<Schema>> {
    return this.link.json(await this.#signed(request), schema);
  }

  async #signed(request: Request): Promise<Request> {
    if (!this.#token || Date.now() - this.#token.at > TOKEN_REUSE_MS)
      this.#token = { header: signIn('agent', this.credentials), at: Date.now() };
    return { ...request, headers: { authorization: await this.#token.header } };
  }
}

/** The hub, as one instance of an agent knows it. */
export interface Hub {
  credentials: Credentials;
  keys: InstanceKeys;
  /** Rows are compressed unless the hub is on this machine. */
  far: boolean;
  /** Does some work over new connections, and closes them. */
  connect<T>(work: (hub: HubLink) => Promise<T>): Promise<T>;
}

export async function hubOf(config: AgentConfig): Promise<Hub> {
  const { Url, ClientId: code, Key: key, Issuer: issuer, Audience: audience } = config;
  const credentials = { code, key, issuer, audience };
  const options = {
    name: `the hub at ${Url.host}`,
    base: Url.origin + Url.pathname.replace(/\/$/, '') + HUB_VERSION_PATH,
    tls: await trustOf(config),
    // Plain HTTP stays on this machine.
    proxy: Url.protocol === 'https:' ? ('all' as const) : ('none' as const),
  };
  return {
    credentials,
    keys: await generateKeys(),
    far: !isLocal(Url),
    async connect(work) {
      const link = new Link(options);
      try {
        return await work(new HubLink(link, credentials));
      } finally {
        await link.close();
      }
    },
  };
}
