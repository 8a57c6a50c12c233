import { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { loginSchema } from '../../../src-shared/users.ts';
import { validate } from '../../../src-shared/validate.ts';
import type { Login } from '../../platform/http/login.ts';
import { ServerSwitch, type SwitchOptions } from '../../platform/http/switch.ts';
import { checkPassword, hashLogins } from '../../platform/store/passwords.ts';
import type { Settings } from '../../platform/store/settings.ts';
import { randomToken, signedText, signToken } from '../../platform/tokens.ts';

const SESSION_MS = 12 * 3_600_000;

const text = z.string().default('');
const schema = z.object({ user: text, hash: text, sessionKey: text });
const setting = { name: 'window.login', schema, secrets: ['sessionKey'] as const };
const strongLogin = loginSchema.extend({
  password: z.string().min(12, 'A password for the window has at least 12 characters').max(1024),
});

/** The window's TLS port for other machines. */
export function remoteSwitch(settings: Settings, listen?: SwitchOptions['listen']): ServerSwitch {
  return new ServerSwitch({ settings, name: 'window.https', secure: true, defaultPort: 8482, listen });
}

/** The one login to the window from other machines. Its sessions are signed tokens, which every node accepts. */
export class RemoteLogin {
  constructor(private readonly settings: Settings) {}

  /** Rejects until a login is set. */
  async require(): Promise<void> {
    if ((await this.settings.view(setting)).values.user) return;
    throw new DataPortalError('usage', 'The window has no login yet. Set one with "dataportal window login NAME".');
  }

  /** Ends every session. */
  async set(name: string, password: string): Promise<void> {
    const [login] = await hashLogins([validate(strongLogin, { name, password }, 'The login')]);
    await this.settings.update(setting, {
      user: login?.name,
      hash: login?.hash,
      sessionKey: randomToken(),
    });
  }

  /** A session's token, or undefined for a wrong login. */
  async signIn({ user, password }: Login): Promise<string | undefined> {
    const stored = await this.settings.get(setting);
    const right = await checkPassword(password, stored.user && user === stored.user ? stored.hash : undefined);
    return right ? signToken(stored.sessionKey, String(Date.now() + SESSION_MS)) : undefined;
  }

  async accepts(token: string): Promise<boolean> {
    const { sessionKey } = await this.settings.get(setting);
    return sessionKey !== '' && Number(signedText(sessionKey, token)) > Date.now();
  }
}
