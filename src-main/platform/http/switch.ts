import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { z } from 'zod';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { present } from '../../../src-shared/objects.ts';
import {
  LOOPBACK,
  type ServerChange,
  type ServerView,
  serverChangeSchema,
  serverSettingsSchema,
} from '../../../src-shared/server.ts';
import { validate } from '../../../src-shared/validate.ts';
import type { Setting, Settings } from '../store/settings.ts';
import { type Identity, describeCertificate, generateIdentity } from '../tls/certificate.ts';
import { identityReader } from '../tls/keystore.ts';
import { expandHome } from '../user-paths.ts';
import { certifiedOrigin, certifies } from './origin.ts';
import type { RunningServer, ServerConfig } from './server.ts';

/** Other processes change the settings too: the command line, and other nodes on the same store. */
const FOLLOW_MS = 500;

const { on, address, port, hostNames } = serverSettingsSchema.shape;
const text = z.string().default('');
const savedSchema = z.object({
  on: on.default(false),
  address: address.default(LOOPBACK),
  port: port.optional(),
  hostNames: hostNames.default([]),
  keystoreFile: text,
  keystorePassword: text,
  keyPassword: text,
  generatedCert: text,
  generatedKey: text,
});
type Saved = z.output<typeof savedSchema>;

export interface SwitchOptions {
  settings: Settings;
  /** The name under which its settings are stored, such as "portal.https". */
  name: string;
  secure: boolean;
  defaultPort: number;
  /** Usually `(config) => startServer(config, handler)`. Without it, the switch only keeps the settings. */
  listen?: (config: ServerConfig) => Promise<RunningServer>;
}

/** The fields that a change gives. Another keystore does not inherit the old one's passwords. */
function given(change: ServerChange, before: Saved): Partial<Saved> {
  const fields = present(validate(serverChangeSchema, change, 'The setting'));
  if (fields.keystoreFile) fields.keystoreFile = expandHome(fields.keystoreFile);
  const moved = fields.keystoreFile !== undefined && fields.keystoreFile !== before.keystoreFile;
  return {
    ...(moved && { keystorePassword: '', keyPassword: '' }),
    ...fields,
  };
}

/**
 * A server that follows its saved settings: off and on loopback at first. Until `start`, it only keeps the settings.
 * `problem` tells why it could not take up a change that another process saved.
 */
export class ServerSwitch extends EventEmitter<{ problem: [message: string] }> {
  readonly #setting: Setting<typeof savedSchema>;
  readonly #inTurn = pLimit(1);
  readonly #readIdentity = identityReader();
  #started = false;
  #override: Partial<Saved> = {};
  #running?: { config: ServerConfig; server: RunningServer };
  #error?: string;
  #followed?: Saved;
  #timer?: NodeJS.Timeout;

  constructor(private readonly options: SwitchOptions) {
    super();
    const secrets = ['keystorePassword', 'keyPassword', 'generatedKey'] as const;
    this.#setting = { name: options.name, schema: savedSchema, secrets };
  }

  /** Listens if it is on. `override` holds for this launch only. A failure is the view's `error`, not a rejection. */
  start(override: ServerChange = {}): Promise<ServerView> {
    return this.#change(async (values) => {
      this.#override = given(override, values);
      this.#started = true;
      this.#timer ??= setInterval(() => void this.#inTurn(() => this.#follow()), FOLLOW_MS).unref();
      await this.#follow();
    });
  }

  /** Starts as the settings say. A port turns it on for this launch, at `address` if given, and then a failure rejects. */
  async launch(port?: number, address?: string): Promise<void> {
    const { error } = await this.start(port === undefined ? {} : { on: true, port, address });
    if (port === undefined || error === undefined) return;
    await this.close();
    throw new DataPortalError('failed', error);
  }

  /** Takes effect at once. If it cannot, it rejects with the cause, and the server and its settings stay as they were. */
  save(change: ServerChange): Promise<ServerView> {
    return this.#change((values) => this.#apply(given(change, { ...values, ...this.#override })));
  }

  /** Replaces the keystore, or the earlier generated certificate, with a new self-signed one. `change` is saved too. */
  generateCertificate(change: ServerChange = {}): Promise<ServerView> {
    return this.#change((values) =>
      this.#apply({ ...given({ ...change, keystoreFile: '' }, values), generatedCert: '' }, true),
    );
  }

  async view(): Promise<ServerView> {
    const { secure, defaultPort, settings } = this.options;
    const { values, storedSecrets } = await settings.view(this.#setting);
    const saved = { ...values, ...this.#override };
    const { on, address, port = defaultPort, hostNames, keystoreFile } = saved;
    const pem =
      this.#running?.config.identity?.cert ?? (keystoreFile ? await this.#keystoreCert() : saved.generatedCert);
    const certificate = pem ? describeCertificate(pem) : undefined;
    const url = this.#running && certifiedOrigin(this.#running.server.url, { hostNames, certificate });
    return {
      ...{ on, address, port, hostNames, keystoreFile, secure },
      hasKeystorePassword: storedSecrets.includes('keystorePassword'),
      hasKeyPassword: storedSecrets.includes('keyPassword'),
      url,
      ...(url && certificate && !certifies(certificate, url) && { isUncertified: true }),
      error: this.#error,
      certificate,
    };
  }

  /** Stops listening, and leaves the settings alone. */
  close(): Promise<void> {
    return this.#inTurn(async () => {
      this.#started = false;
      clearInterval(this.#timer);
      this.#timer = this.#followed = undefined;
      await this.#listen(undefined);
    });
  }

  /** Does one change at a time, from the saved settings without their secrets, and gives the view after it. */
  #change(work: (values: Saved) => Promise<void>): Promise<ServerView> {
    return this.#inTurn(async () => {
      await work((await this.options.settings.view(this.#setting)).values);
      return this.view();
    });
  }

  /** Takes up settings that have changed, and tries again after a failure, such as a port that was in use. */
  async #follow(): Promise<void> {
    if (!this.#started) return;
    let changed = false;
    try {
      const { values } = await this.options.settings.view(this.#setting);
      changed = !isDeepStrictEqual(values, this.#followed);
      if (!changed && this.#error === undefined) return;
      this.#followed = values;
      if (this.#override.on ?? values.on) await this.#apply({});
      else await this.#listen(undefined);
      this.#error = undefined;
    } catch (error) {
      this.#error = toFailure(error).message;
      if (changed) this.emit('problem', this.#error);
    }
  }

  async #current(): Promise<Saved> {
    return { ...(await this.options.settings.get(this.#setting)), ...this.#override };
  }

  /** Undefined for a file that cannot be read just now: turning the server on says why. */
  async #keystoreCert(): Promise<string | undefined> {
    try {
      return (await this.#identity(await this.#current())).cert;
    } catch {
      return undefined;
    }
  }

  async #identity(saved: Saved): Promise<Identity> {
    if (saved.keystoreFile) return this.#readIdentity(saved.keystoreFile, saved.keystorePassword, saved.keyPassword);
    if (saved.generatedCert) return { cert: saved.generatedCert, key: saved.generatedKey };
    return generateIdentity(saved.hostNames);
  }

  async #apply(change: Partial<Saved>, generate: boolean = false): Promise<void> {
    const { secure, defaultPort, settings } = this.options;
    const before = await this.#current();
    const next = { ...before, ...change };
    const { address, port = defaultPort, hostNames, keystoreFile } = next;
    // A keystore is checked when it is given, but a broken one never keeps a server from being turned off.
    const keystoreGiven = (['keystoreFile', 'keystorePassword', 'keyPassword'] as const).some(
      (field) => keystoreFile && next[field] !== before[field],
    );
    const identity = secure && (next.on || keystoreGiven || generate) ? await this.#identity(next) : undefined;
    const fresh = identity && !keystoreFile && !next.generatedCert;
    const changes = { ...change, ...(fresh && { generatedCert: identity.cert, generatedKey: identity.key }) };
    await this.#listen(next.on && this.#started ? { address, port, hostNames, identity } : undefined);
    this.#error = undefined;
    if (Object.keys(changes).length > 0) {
      await settings.update(this.#setting, changes);
      // Another process may put the earlier settings back before the next look, which must count as a change.
      this.#followed = undefined;
    }
    this.#override = Object.fromEntries(Object.entries(this.#override).filter(([field]) => !(field in change)));
  }

  async #listen(config: ServerConfig | undefined): Promise<void> {
    const { listen } = this.options;
    const old = this.#running;
    if (!listen || isDeepStrictEqual(config, old?.config)) return;
    // On another port the new server is tried first, so that a failure cuts nobody off.
    if (!old || !config || ![old.config.port, Number(new URL(old.server.url).port)].includes(config.port)) {
      this.#running = config && { config, server: await listen(config) };
      await old?.server.close();
      return;
    }
    this.#running = undefined;
    await old.server.close();
    try {
      this.#running = { config, server: await listen(config) };
    } catch (error) {
      await this.#listen(old.config);
      throw error;
    }
  }
}
