import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Proof } from '../../../../src-shared/shares.ts';
import type { WorkspaceProvider, Workspace } from '../../../engine/workspaces.ts';
import { using } from '../../kit/workspaces.ts';
import type { Settings } from './index.ts';
import {
  READER_ROLE,
  READER_WAREHOUSE,
  type Reader,
  type ReaderAccount,
  createWorkspace,
  grantTables,
  identifierOf,
  removeWorkspace,
  resetReader,
} from './reader-account.ts';
import { type SnowflakeSession, openSession } from './session.ts';

/** In capitals, so that nobody needs to quote them. */
function readerOf({ name, reader }: Workspace): Reader {
  return { database: name.toUpperCase(), user: reader.toUpperCase() };
}

function accountOf({ facts: { organization = '', name = '', password = '' } }: Workspace): ReaderAccount {
  return { organization, name, password };
}

function destination(workspace: Workspace): Endpoint {
  const { connector, settings } = workspace.server;
  return { connector, settings: { ...settings, database: readerOf(workspace).database, schema: 'PUBLIC' } };
}

const settingsOf = (workspace: Workspace): Settings => destination(workspace).settings as Settings;

function publicKeyOf(proof: Proof): string {
  if (proof.kind === 'key-pair') return proof.publicKey;
  throw new DataPortalError('usage', "A Snowflake workspace's reader logs in with a key pair.");
}

/** A login succeeds even while the database that it names is missing. */
function asOwner<Result>(
  workspace: Workspace,
  work: (session: SnowflakeSession, reader: Reader) => Promise<Result>,
): Promise<Result> {
  return using(openSession(settingsOf(workspace)), (session) => work(session, readerOf(workspace)));
}

export const snowflakeWorkspaces: WorkspaceProvider = {
  credential: 'key-pair',
  create: (workspace, proof) =>
    asOwner(workspace, (session, reader) => createWorkspace(session, reader, publicKeyOf(proof))),
  destination,
  grant: (workspace, tables) => asOwner(workspace, (session, reader) => grantTables(session, reader, tables)),
  reset: (workspace, proof) => resetReader(accountOf(workspace), readerOf(workspace), publicKeyOf(proof)),
  remove: (workspace) =>
    asOwner(workspace, (session, reader) => removeWorkspace(session, accountOf(workspace), reader)),
  details(workspace) {
    const [account, { database, user }] = [identifierOf(accountOf(workspace)), readerOf(workspace)];
    return {
      ...{ Server: `${account}.snowflakecomputing.com`, Account: account, Warehouse: READER_WAREHOUSE },
      ...{ Database: database, Schema: 'PUBLIC', Role: READER_ROLE, User: user, Authentication: 'Key pair' },
    };
  },
};
