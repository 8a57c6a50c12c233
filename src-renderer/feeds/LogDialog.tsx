import { Badge, Box, Group, Table, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { trpc } from '../api.ts';
import { CopyButton } from '../parts/CopyButton.tsx';
import { Dialog } from '../parts/Dialog.tsx';
import { formatMoment } from '../parts/format.ts';
import { Hint } from '../parts/Hint.tsx';
import { Problem } from '../parts/Problem.tsx';
import { Waiting } from '../parts/Waiting.tsx';

const colors: Record<string, string> = { ERROR: 'red', WARNING: 'yellow' };

function Entry({ line }: { line: string }): ReactNode {
  const [, at = '', level = '', message = line] = /^(\S+Z) ([A-Z]+) +(.*)/s.exec(line) ?? [];
  return (
    <Table.Tr style={{ verticalAlign: 'baseline' }}>
      <Table.Td w={1} c="dimmed" title={at} style={{ whiteSpace: 'nowrap' }}>
        {Date.parse(at) ? formatMoment(at) : at}
      </Table.Td>
      <Table.Td w={88}>{level && <Badge color={colors[level] ?? 'gray'}>{level.toLowerCase()}</Badge>}</Table.Td>
      <Table.Td style={{ overflowWrap: 'anywhere' }}>{message}</Table.Td>
    </Table.Tr>
  );
}

export function LogDialog({ from, onClose }: { from: Endpoint; onClose: () => void }): ReactNode {
  const { data, error } = useQuery(trpc.feeds.log.queryOptions({ from }, { gcTime: 0 }));
  return (
    <Dialog title="Feed Log" size={900} onClose={onClose}>
      <Problem error={error} />
      {!data && !error && <Waiting>Reading the log…</Waiting>}
      {data && (
        <>
          <Box role="log" aria-label="Newest first" tabIndex={0} mah="55vh" style={{ overflow: 'auto' }}>
            {data.lines.length === 0 && <Text c="dimmed">Nothing has been logged yet.</Text>}
            <Table>
              <Table.Tbody>{data.lines.map((line, index) => <Entry key={index} line={line} />).reverse()}</Table.Tbody>
            </Table>
          </Box>
          <Group gap={6} wrap="nowrap">
            <Hint style={{ overflowWrap: 'anywhere' }}>Newest first, from {data.path}</Hint>
            <CopyButton value={data.path} label="Copy the path" />
          </Group>
        </>
      )}
    </Dialog>
  );
}
