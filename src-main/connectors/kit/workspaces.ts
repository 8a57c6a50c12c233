/** What the vendors' workspaces for shares have in common. */
import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Proof } from '../../../src-shared/shares.ts';
import type { Workspace } from '../../engine/workspaces.ts';
import { type ServerSettings, splitHost } from './server-fields.ts';

const DISCONNECT_MS = 10_000;

export function settingsOf<Settings extends ServerSettings>({ server }: Workspace): Settings {
  return server.settings as Settings;
}

/** Servers' password policies ask for each of these. With a letter first, no program takes it for an option. */
const CLASSES = [/^[A-Za-z]/, /[a-z]/, /[A-Z]/, /\d/, /[-_]/];

export function generatePassword(): string {
  for (;;) {
    const password = randomBytes(24).toString('base64url');
    if (CLASSES.every((each) => each.test(password))) return password;
  }
}

export function passwordOf(proof: Proof): string {
  if (proof.kind === 'password') return proof.password;
  throw new DataPortalError('usage', 'This workspace takes a password, not a key pair.');
}

export async function using<Session extends { close(): void }, Result>(
  opening: Promise<Session>,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const session = await opening;
  try {
    return await work(session);
  } finally {
    session.close();
  }
}

/** Runs `work`, and if that fails takes back what was made for it. */
export async function orUndo(work: () => Promise<unknown>, undo: () => Promise<unknown>): Promise<void> {
  try {
    await work();
  } catch (error) {
    await undo().catch(() => undefined);
    throw error;
  }
}

/** Calls `end`, which signals the reader's connections and counts them, until none is left. */
export async function untilDisconnected(reader: string, end: () => Promise<number>): Promise<void> {
  const deadline = Date.now() + DISCONNECT_MS;
  while ((await end()) > 0) {
    if (Date.now() > deadline)
      throw new DataPortalError('locked', `The old credential is locked out, but "${reader}" is still connected.`);
    await setTimeout(20);
  }
}

export const NOT_CREATED = 'The workspace was not created, because its reader would have more than the shared tables.';

/** Each finding comes with the statement that mends it. */
export function exposedError(outcome: string, findings: string[]): DataPortalError {
  const more = findings.length > 10 ? ` There are ${findings.length - 10} more.` : '';
  return new DataPortalError('privilege', `${outcome} ${findings.slice(0, 10).join(' ')}${more}`);
}

export function serverDetails(workspace: Workspace, scheme: string, defaultPort: number): Record<string, string> {
  const { name, reader } = workspace;
  const given = settingsOf(workspace).host;
  const { host, port } = splitHost(given, defaultPort);
  return {
    Host: host,
    Port: String(port),
    Database: name,
    'User Name': reader,
    'Server (Power BI)': `${given.replace(/:\d+$/, '')}:${port}`,
    URL: `${scheme}://${reader}@${given}/${name}`,
    'JDBC URL': `jdbc:${scheme}://${given}/${name}`,
  };
}
