import { Button, Text } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { fresh, trpc } from '../api.ts';
import { formatCount } from '../parts/format.ts';
import { Names } from '../parts/Names.tsx';
import { Problem } from '../parts/Problem.tsx';

interface PublishedTablesProps {
  endpoint: Endpoint;
  /** Absent for all tables. */
  patterns?: string[];
  previousName?: string;
  /** Whether the database may be read. Otherwise a button asks, since a half-typed login could lock an account. */
  mayRead: boolean;
  onRead: () => void;
}

/** The tables that a DataSource's choice comes to now. */
export function PublishedTables({ patterns, mayRead, onRead, ...source }: PublishedTablesProps): ReactNode {
  const { data, error } = useQuery(
    trpc.portal.publishedTables.queryOptions({ ...source, patterns }, { ...fresh, enabled: mayRead }),
  );
  if (!mayRead)
    return (
      <Button variant="default" size="xs" mr="auto" onClick={onRead}>
        Show Tables
      </Button>
    );
  if (error) return <Problem error={error} />;
  if (!data) return <Text c="dimmed">Reading the tables…</Text>;
  const later = patterns?.some((pattern) => /[*?]/.test(pattern)) ? ', and to later ones that match' : '';
  return (
    <div>
      <Text c="dimmed">
        This comes to {formatCount(data.length, 'table')}
        {later}:
      </Text>
      <Names label="Published tables" names={data} />
    </div>
  );
}
