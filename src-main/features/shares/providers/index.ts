import { DataPortalError } from '../../../../src-shared/errors.ts';
import { findConnector } from '../../../connectors/endpoints.ts';
import type { WorkspaceProvider } from '../provider.ts';
import { mysqlWorkspaces } from './mysql.ts';
import { postgresWorkspaces } from './postgres.ts';
import { snapshotWorkspaces } from './snapshot.ts';
import { snowflakeWorkspaces } from './snowflake.ts';

export const providers: WorkspaceProvider[] = [
  postgresWorkspaces,
  mysqlWorkspaces,
  snowflakeWorkspaces,
  snapshotWorkspaces,
];

export function providerFor(connector: string): WorkspaceProvider {
  const { id, label } = findConnector(connector);
  const found = providers.find((each) => each.connector === id);
  if (found) return found;
  const known = providers.map((each) => findConnector(each.connector).label).join(', ');
  throw new DataPortalError('usage', `${label} cannot hold a share's workspace. These can: ${known}.`);
}
