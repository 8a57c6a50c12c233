import { skipToken, useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { differ } from '../../../src-shared/objects.ts';
import { tableLabel, type TableSummary } from '../../../src-shared/schema.ts';
import { client, once, queryClient } from '../../api.ts';
import { draft, edit, hasEdits } from '../../draft/draft.ts';
import { PORTAL, useConnector } from '../../parts/connectors.ts';
import { respelt } from './choice.ts';

async function readTables(from: Endpoint, isFile: boolean, signal: AbortSignal): Promise<TableSummary[]> {
  const tables = await client.transfer.tables.query({ from, loadedFrom: draft.get().stored?.name }, { signal });
  const fields = draft.get();
  const { transfer } = fields;
  const shapes = respelt(transfer.shapes ?? {}, tables.map(tableLabel), isFile);
  if (transfer.from === from && differ(shapes, transfer.shapes)) {
    edit({ shapes });
    // Another spelling of the same tables is no edit.
    if (!hasEdits(fields)) draft.change({ unedited: draft.get().transfer });
  }
  return tables;
}

/** Reads the source's tables afresh. */
export function listTables(from: Endpoint): void {
  void queryClient.resetQueries({ queryKey: ['tables', from] });
  draft.change({ listed: from });
}

/** The tables of the source as it stands. Idle until they are asked for, and again once the source is edited. */
export function useTables(): UseQueryResult<TableSummary[]> {
  const from = draft.use(({ listed, transfer }) => (listed === transfer.from ? listed : undefined));
  const generation = draft.use((fields) => fields.generation);
  const isFile = Boolean(useConnector(from?.connector ?? '')?.noSql) && from?.connector !== PORTAL;
  return useQuery({
    queryKey: ['tables', from, generation],
    queryFn: from ? ({ signal }) => readTables(from, isFile, signal) : skipToken,
    ...once,
  });
}
