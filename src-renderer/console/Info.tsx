import { Kbd, List, Stack, Table, Title } from '@mantine/core';
import type { ReactNode } from 'react';
import { draft } from '../draft/draft.ts';
import { useConnector } from '../parts/connectors.ts';
import { VendorNotes } from '../parts/VendorNotes.tsx';

const shortcuts = [
  ['Ctrl+Enter', 'TRANSFER NOW'],
  ['Ctrl+S', 'Store the definition'],
  ['Alt+1 … 4', 'Open a main tab'],
  ['Enter', 'In a list: load the definition, or open the table'],
  ['Delete', 'In the list of definitions: delete the selected ones'],
];

function Topic({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <Title order={2} fz="md" mb={6}>
        {title}
      </Title>
      {children}
    </div>
  );
}

function Vendor({ end, connector }: { end: string; connector: string }): ReactNode {
  return (
    <Topic title={`${end}: ${useConnector(connector)?.label}`}>
      <VendorNotes connector={connector} />
    </Topic>
  );
}

/** Static notes, first on the two systems that are chosen in the Transfers tab. */
export function Info(): ReactNode {
  const { from, to } = draft.use(({ transfer }) => transfer);
  return (
    <Stack gap="md" p="md" maw={820}>
      <Vendor end="Source" connector={from.connector} />
      <Vendor end="Destination" connector={to.connector} />
      <Topic title="Every run">
        <List size="sm" spacing={4}>
          <List.Item>
            A run changes everything or nothing. One that fails or is cancelled leaves the old copy.
          </List.Item>
          <List.Item>A value arrives exactly, or the run stops and names its table, column and row.</List.Item>
          <List.Item>Tables that a transfer did not write are never replaced unless you allow it.</List.Item>
        </List>
      </Topic>
      <Topic title="Keyboard">
        <Table withRowBorders={false} verticalSpacing={3} horizontalSpacing={0}>
          <Table.Tbody>
            {shortcuts.map(([keys, effect]) => (
              <Table.Tr key={keys}>
                <Table.Td w={110}>
                  <Kbd>{keys}</Kbd>
                </Table.Td>
                <Table.Td>{effect}</Table.Td>
              </Table.Tr>
            ))}
          </Table.Tbody>
        </Table>
      </Topic>
    </Stack>
  );
}
