import { IconDatabaseImport } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { ConnectionForm } from '../../connections/ConnectionForm.tsx';
import { Section } from '../../parts/Section.tsx';
import { useEnd } from './end.ts';
import { NotesButton } from './NotesButton.tsx';

export function Destination(): ReactNode {
  const end = useEnd('to');
  return (
    <Section title="Destination" icon={IconDatabaseImport} actions={<NotesButton connector={end.endpoint.connector} />}>
      <ConnectionForm {...end} />
    </Section>
  );
}
