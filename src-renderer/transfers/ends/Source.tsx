import { SegmentedControl } from '@mantine/core';
import { IconDatabaseExport } from '@tabler/icons-react';
import { useState, type ReactNode } from 'react';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { ConnectionForm } from '../../connections/ConnectionForm.tsx';
import { blankTransfer } from '../../draft/draft.ts';
import { blankDatabase, PORTAL } from '../../parts/connectors.ts';
import { Section } from '../../parts/Section.tsx';
import { listTables } from '../tables/listing.ts';
import { useEnd } from './end.ts';
import { NotesButton } from './NotesButton.tsx';
import { PortalSource } from './PortalSource.tsx';

export function Source(): ReactNode {
  const { test, ...end } = useEnd('from');
  const direct = end.endpoint.connector !== PORTAL;
  // Switching back finds the fields as they were left.
  const [left, setLeft] = useState<{ portal: Endpoint; direct: Endpoint }>({
    portal: blankTransfer.from,
    direct: blankDatabase,
  });
  const switchKind = (): void => {
    setLeft({ ...left, [direct ? 'direct' : 'portal']: end.endpoint });
    end.onChange(direct ? left.portal : left.direct);
  };
  const testAndList = async (endpoint: Endpoint): Promise<string> => {
    const answer = await test(endpoint);
    listTables(endpoint);
    return answer;
  };
  return (
    <Section
      title="Source"
      icon={IconDatabaseExport}
      actions={
        <>
          <SegmentedControl
            size="xs"
            aria-label="Kind of source"
            data={['Portal', 'Database or File']}
            value={direct ? 'Database or File' : 'Portal'}
            onChange={switchKind}
          />
          <NotesButton connector={end.endpoint.connector} />
        </>
      }
    >
      {direct ? <ConnectionForm {...end} test={testAndList} except={[PORTAL]} /> : <PortalSource {...end} />}
    </Section>
  );
}
