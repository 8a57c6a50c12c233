import { Divider, Stack, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { editShape, shapeOf } from '../../draft/draft.ts';
import { useConnector } from '../../parts/connectors.ts';
import { FieldGrid } from '../../parts/FieldGrid.tsx';
import { useLoad } from '../../parts/modes.ts';
import { monospace, optionalText } from '../../parts/text.ts';
import { LoadFields } from '../options/LoadFields.tsx';

interface TableProps {
  transfer: Transfer;
  table: string;
}

export function DestinationName({ transfer, table }: TableProps): ReactNode {
  return (
    <TextInput
      label="Destination Table"
      description="A name, or a :Parameter."
      placeholder={table}
      {...optionalText(shapeOf(transfer, table).as, (as) => editShape(table, { as }))}
    />
  );
}

/** One table's name in the destination, its filter and its load mode. */
export function TableSettings({ transfer, table, columns }: TableProps & { columns?: string[] }): ReactNode {
  const { filter, load } = shapeOf(transfer, table);
  const inherited = useLoad(transfer);
  const noSql = useConnector(transfer.from.connector)?.noSql;
  const condition = noSql ? 'Comparisons with constants, joined by AND' : 'A SQL condition';
  return (
    <Stack gap="sm" p="sm">
      <FieldGrid cols={3}>
        <DestinationName transfer={transfer} table={table} />
        {transfer.query === undefined && (
          <TextInput
            style={{ gridColumn: 'span 2' }}
            styles={monospace}
            label="Row Filter"
            description={`${condition}. The preview shows which rows meet it.`}
            placeholder="status = 'open' AND total > 100"
            {...optionalText(filter, (next) => editShape(table, { filter: next }))}
          />
        )}
      </FieldGrid>
      <Divider color="var(--line)" />
      <LoadFields
        load={load}
        inherited={inherited}
        columns={columns}
        onChange={(next) => editShape(table, { load: next })}
      />
    </Stack>
  );
}
