import { DataPortalError } from '../../../src-shared/errors.ts';
import { policyLabels } from '../../../src-shared/listeners.ts';
import type { User } from '../../../src-shared/users.ts';
import { type Login, LoginThrottle } from '../../platform/http/login.ts';
import type { RunRequest } from '../runs/index.ts';
import { readAdHoc, underPolicy } from './ad-hoc.ts';
import { type Parameters, parseParameters } from './parameters.ts';
import { readPolicy } from './policy.ts';
import { storedSchema } from './protocol.ts';
import { readValues } from './stored.ts';
import type { ListenerStore } from './users.ts';

export interface Caller {
  address: string;
  login?: Login;
}

const SEND_LOGIN = 'Send one by Basic authentication, or as the parameters User and Password.';
const OPEN_TO_ALL = `The owner can instead turn on "${policyLabels.open}" in the Listeners tab (dataportal listeners set --open).`;

/** Whether the request is for a stored definition, also when it leaves the name empty and says nothing else. */
export function namesDefinition(parameters: Parameters): boolean {
  return Boolean(parameters.get('TransferDef')) || (parameters.has('TransferDef') && !parameters.has('DSHost'));
}

/** Turns a request's parameters into a run that its caller may start, or throws why not. */
export class Gate {
  readonly #throttle = new LoginThrottle();

  constructor(private readonly store: ListenerStore) {}

  async admit(parameters: Parameters, caller: Caller): Promise<RunRequest> {
    const { user, ...what } = namesDefinition(parameters)
      ? await this.#stored(parameters, caller)
      : await this.#adHoc(parameters, caller);
    return { ...what, trigger: { kind: 'listener', user, address: caller.address }, share: true };
  }

  async #stored(parameters: Parameters, caller: Caller): Promise<Partial<RunRequest> & { user?: string }> {
    const { definitions, users } = this.store;
    const { name, passwordRequired, transfer } = await definitions.get(
      parseParameters(storedSchema, parameters).TransferDef.trim(),
    );
    const values = await readValues(parameters, transfer, definitions);
    if (!passwordRequired) return { definition: name, values };
    const { name: user } = await this.#logIn(
      caller,
      `The definition "${name}" needs the login of one of its users. ${SEND_LOGIN} The owner can instead set it to "Password NOT Required".`,
    );
    if (await users.mayRun(user, name)) return { definition: name, values, user };
    throw new DataPortalError(
      'privilege',
      `"${user}" is not a user of the definition "${name}". The owner can change that under "Manage Passwords" (dataportal users grant).`,
    );
  }

  async #adHoc(parameters: Parameters, caller: Caller): Promise<Partial<RunRequest> & { user?: string }> {
    const transfer = readAdHoc(parameters);
    const policy = await readPolicy(this.store);
    const user = policy.open
      ? undefined
      : await this.#logIn(caller, `A transfer with explicit parameters needs a login. ${SEND_LOGIN} ${OPEN_TO_ALL}`);
    if (user && !user.adHoc)
      throw new DataPortalError(
        'privilege',
        `"${user.name}" is not allowed ad-hoc transfers. The owner can change that under "Manage Passwords" (dataportal users add --ad-hoc). ${OPEN_TO_ALL}`,
      );
    return { transfer: await underPolicy(transfer, policy), user: user?.name };
  }

  async #logIn({ address, login }: Caller, whyNeeded: string): Promise<Pick<User, 'name' | 'adHoc'>> {
    if (!login) throw new DataPortalError('login', whyNeeded);
    const user = await this.#throttle.attempt(address, login.user, () =>
      this.store.users.authenticate(login.user, login.password),
    );
    if (user) return user;
    throw new DataPortalError('login', 'The user name or the password is wrong.');
  }
}
