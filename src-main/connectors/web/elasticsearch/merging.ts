import type { RowChanges } from '../../../../src-shared/report.ts';
import type { Merge } from '../../../engine/destination.ts';
import { encodeField } from '../../../engine/rows/codec.ts';
import type { Condition } from '../../../engine/source.ts';
import { matcher } from '../../kit/tabular/select.ts';
import { bulk } from './bulk.ts';
import type { Client } from './client.ts';
import { copyDocuments, duplicateIndex } from './copying.ts';
import { type Field, propertiesOf, toJson } from './documents.ts';
import type { Settings } from './index.ts';
import { countOf, type OwnIndex, pathOf, scroll } from './indexes.ts';

/** Finds at least the documents that meet a condition. Dates are indexed to the millisecond, so it may find more. */
function roughly({ column, operator, value = '', orNull }: Condition, fields: Field[]): object {
  const field = fields.find(({ name }) => name === column);
  if (!field || !['date', 'long', 'double'].includes(field.native) || !/^[<>]=?$/.test(operator))
    return { match_all: {} };
  const bound = toJson(field.type, value).replaceAll('"', '');
  const range = { range: { [column]: { [operator.startsWith('<') ? 'lte' : 'gte']: bound } } };
  return orNull ? { bool: { should: [range, { bool: { must_not: { exists: { field: column } } } }] } } : range;
}

/** Pages of just the documents that meet all the conditions. */
export async function* matchingDocuments(
  client: Client,
  index: string,
  fields: Field[],
  conditions: Condition[],
): ReturnType<typeof scroll> {
  const matches = matcher(fields, conditions);
  const query = { bool: { filter: conditions.map((condition) => roughly(condition, fields)) } };
  for await (const page of scroll(client, index, fields, query))
    yield page.filter(({ row }) => matches(row.map(encodeField)));
}

/** Gives the number of documents that it deleted. */
async function removeRows(
  client: Client,
  index: string,
  fields: Field[],
  conditions: Condition[],
  settings: Settings,
): Promise<number> {
  let deleted = 0;
  async function* deletions(): AsyncGenerator<string[]> {
    for await (const page of matchingDocuments(client, index, fields, conditions)) {
      deleted += page.length;
      yield page.map(({ id }) => `${JSON.stringify({ delete: { _id: id } })}\n`);
    }
  }
  await bulk(client, index, deletions(), settings);
  return deleted;
}

export function blockWrites(client: Client, index: string, blocked: boolean): Promise<unknown> {
  return client.text('PUT', `${pathOf(index)}/_settings`, {
    body: { 'index.blocks.write': blocked || null },
    toTheEnd: true,
  });
}

/**
 * A cluster has no transactions. So rows are merged into a clone of the live index, and readers see none of it
 * until the alias moves. The live index takes no writes meanwhile.
 */
export async function mergeIntoClone(
  client: Client,
  { live, staging, clone }: { live: OwnIndex; staging: string; clone: string },
  { remove, key, add }: Merge,
  settings: Settings,
): Promise<RowChanges> {
  await blockWrites(client, live.name, true);
  await duplicateIndex(client, live.name, clone);
  if (add.length > 0)
    await client.text('PUT', `${pathOf(clone)}/_mapping`, { body: { properties: propertiesOf(add) } });
  const deleted = remove ? await removeRows(client, clone, [...live.meta.fields, ...add], remove, settings) : 0;
  const rows = await countOf(client, staging);
  const updated = await copyDocuments(client, staging, clone, key !== undefined);
  return { inserted: rows - updated, updated, deleted };
}
