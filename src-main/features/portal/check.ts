import type { DataSource } from '../../../src-shared/data-sources.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { connections } from '../../connectors/endpoints.ts';
import { publishedPart } from './hosting/published.ts';

/** Opens a DataSource as the Portal would, so that its owner hears of a mistake first. Gives its tables' labels. */
export async function checkDataSource(
  dataSource: Pick<DataSource, 'name' | 'endpoint' | 'tables' | 'query'>,
  signal: AbortSignal,
): Promise<string[]> {
  const source = publishedPart(await connections.openSource(dataSource.endpoint, signal), dataSource);
  try {
    const tables = (await source.list()).tables.filter(({ kind }) => kind === 'table');
    if (dataSource.query !== undefined) await source.snapshot({ tables, peek: true });
    return tables.map(tableLabel);
  } finally {
    await source.close();
  }
}
