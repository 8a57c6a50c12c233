import { resolve } from 'node:path';
import { parse } from '@tediousjs/connection-string';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { describeConnector, findConnector, parseSettings } from '../../connectors/endpoints.ts';
import type { Tree } from './config.ts';

interface Entry {
  type: string;
  connection: string;
  /** Its `Configuration`. */
  extra?: Tree;
  script?: string;
}

/** The workbook that an ODBC string opens with Microsoft's Excel driver, which exists only on Windows. */
function workbookOf(connection: string): string | undefined {
  if (!/\bDriver\s*=[^;]*Excel/i.test(connection)) return undefined;
  const values = parse(connection);
  const [file, folder] = [values.get('dbq'), values.get('defaultdir')];
  if (!file)
    throw new DataPortalError('usage', 'Its connection string names the Excel driver, but no file after DBQ=.');
  return resolve(folder ?? '', file);
}

/** The endpoint of an entry in `DataSources`. Its `Configuration` sets any further fields of the connector. */
export function endpointOf({ type, connection, extra, script }: Entry): Endpoint | undefined {
  if (type.toUpperCase() === 'SCRIPT') {
    if (script === undefined) throw new DataPortalError('usage', 'Its Script is missing.');
    return undefined;
  }
  const workbook = type.toUpperCase() === 'ODBC' ? workbookOf(connection) : undefined;
  const connector = findConnector(workbook ? 'excel' : type);
  const settings: Endpoint['settings'] = workbook
    ? { path: workbook }
    : connection
      ? parseSettings(connector, connection)
      : {};
  for (const field of describeConnector(connector).fields) {
    const value = extra?.get(field.name.toLowerCase());
    const given =
      value instanceof Map ? [...value.values()].filter((each) => typeof each === 'string').join('\n') : value;
    if (given !== undefined) settings[field.name] = field.type === 'boolean' ? /^true$/i.test(given) : given;
  }
  return { connector: connector.id, settings };
}
