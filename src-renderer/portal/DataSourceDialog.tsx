import {
  Button,
  Checkbox,
  Fieldset,
  SegmentedControl,
  SimpleGrid,
  Stack,
  TagsInput,
  Text,
  Textarea,
  TextInput,
} from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { DataSourceView, Reader } from '../../src-shared/data-sources.ts';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { DataPortalError } from '../../src-shared/errors.ts';
import { tableLabel } from '../../src-shared/schema.ts';
import { loginSchema } from '../../src-shared/users.ts';
import { validate } from '../../src-shared/validate.ts';
import { client, refresh, trpc } from '../api.ts';
import { ConnectionForm } from '../connections/ConnectionForm.tsx';
import { blankDatabase, PORTAL, useConnector } from '../parts/connectors.ts';
import { Dialog, DialogButtons } from '../parts/Dialog.tsx';
import { EditableRows, type Keyed } from '../parts/EditableRows.tsx';
import { failureOf } from '../parts/failure.ts';
import { Form } from '../parts/Form.tsx';
import { notifyDone } from '../parts/notify.ts';
import { Problem } from '../parts/Problem.tsx';
import { SecretField } from '../parts/SecretField.tsx';
import { monospace, plainText } from '../parts/text.ts';
import { PublishedTables } from './PublishedTables.tsx';

const contents = ['All Tables', 'Chosen Tables', 'Query'] as const;

interface Draft {
  name: string;
  endpoint: Endpoint;
  content: (typeof contents)[number];
  tables: string[];
  query: string;
  withCode?: boolean;
  public: boolean;
  users: (Reader & Keyed)[];
}

interface PartProps {
  draft: Draft;
  edit: (changes: Partial<Draft>) => void;
  stored?: DataSourceView;
}

function draftOf(stored?: DataSourceView): Draft {
  const { name = '', endpoint = blankDatabase, tables = [], query, withCode, users = [] } = stored ?? {};
  const content = query !== undefined ? 'Query' : tables.length > 0 ? 'Chosen Tables' : 'All Tables';
  const logins = users.map((user) => ({ key: user, name: user, previousName: user }));
  return {
    name,
    endpoint,
    content,
    tables,
    query: query ?? '',
    withCode,
    public: stored?.public ?? false,
    users: logins,
  };
}

async function publish(
  { content, tables, query, users, ...rest }: Draft,
  check: boolean,
  stored?: DataSourceView,
): Promise<void> {
  // Left empty, either would publish the whole database.
  if (content === 'Chosen Tables' && tables.length === 0) throw new DataPortalError('usage', 'Choose a table.');
  if (content === 'Query' && query.trim() === '') throw new DataPortalError('usage', 'Write the query.');
  if (rest.name.trim() === '') throw new DataPortalError('usage', 'Give the DataSource a name.');
  const dataSource = {
    ...rest,
    tables: content === 'Chosen Tables' ? tables : undefined,
    query: content === 'Query' ? query : undefined,
    users: users
      .filter(({ name, password }) => name || password)
      .map(({ key, previousName, ...user }) => ({
        ...validate(loginSchema, user, `The user "${user.name}"`),
        previousName,
      })),
  };
  const previous = stored && { name: stored.name, revision: stored.revision };
  await client.portal.publish.mutate({ previous, dataSource, check });
  await refresh(trpc.portal.dataSources);
  notifyDone(`Published “${rest.name}”.`);
}

function Content({ draft, edit, stored }: PartProps): ReactNode {
  const { endpoint, content } = draft;
  const noSql = useConnector(endpoint.connector)?.noSql;
  const listing = useMutation(trpc.portal.tables.mutationOptions());
  const current = listing.variables?.endpoint === endpoint ? listing : undefined;
  const read = (): void => listing.mutate({ endpoint, previousName: stored?.name });
  const patterns = content === 'Chosen Tables' ? draft.tables : undefined;
  return (
    <Stack gap={6}>
      <SegmentedControl
        size="xs"
        aria-label="Content"
        data={contents.filter((each) => each !== 'Query' || each === content || !noSql)}
        value={content}
        onChange={(next) => edit({ content: next })}
      />
      {content === 'All Tables' && (
        <Text c="dimmed">Every table and view that the login can read, later ones too.</Text>
      )}
      {content === 'Chosen Tables' && (
        <TagsInput
          aria-label="Tables"
          placeholder="Pick or type names; * is a wildcard"
          splitChars={[]}
          limit={100}
          data={[...new Set(current?.data?.map(tableLabel))]}
          loading={current?.isPending}
          maxDropdownHeight={150}
          // It stays open for further picks, so below the field it would cover the readers and the buttons.
          comboboxProps={{
            withinPortal: false,
            floatingStrategy: 'fixed',
            position: 'top',
            middlewares: { flip: false },
          }}
          value={draft.tables}
          onFocus={() => current?.data ?? read()}
          onChange={(tables) => edit({ tables })}
        />
      )}
      {content !== 'Query' && <Problem error={current?.error} />}
      {content !== 'Query' && patterns?.length !== 0 && (
        <PublishedTables
          endpoint={endpoint}
          patterns={patterns}
          previousName={stored?.name}
          mayRead={Boolean(current?.data)}
          onRead={read}
        />
      )}
      {content !== 'Query' && (
        <Checkbox
          label="Also views, routines and triggers, with their code"
          checked={draft.withCode ?? false}
          onChange={() => edit({ withCode: !draft.withCode || undefined })}
        />
      )}
      {content === 'Query' && (
        <Textarea
          aria-label="SQL"
          placeholder="SELECT … It runs read-only, and appears as one table."
          rows={4}
          styles={monospace}
          {...plainText(draft.query, (query) => edit({ query }))}
        />
      )}
    </Stack>
  );
}

function Readers({ draft, edit }: PartProps): ReactNode {
  return (
    <Stack gap="xs">
      <Checkbox
        label="Public"
        description={
          draft.public
            ? 'Anyone who reaches the Portal can read it.'
            : 'While this is off, only the users below can read it.'
        }
        checked={draft.public}
        onChange={() => edit({ public: !draft.public })}
      />
      {!draft.public && (
        <EditableRows
          noun="User"
          rows={draft.users}
          blank={{ name: '' }}
          onChange={(users) => edit({ users })}
          fields={{
            User: (user, change, label) => (
              <TextInput aria-label={label} {...plainText(user.name, (name) => change({ name }))} />
            ),
            Password: (user, change, label) => (
              <SecretField
                aria-label={label}
                stored={user.previousName !== undefined}
                value={user.password ?? ''}
                onChange={(password) => change({ password: password || undefined })}
              />
            ),
          }}
        />
      )}
    </Stack>
  );
}

interface DataSourceDialogProps {
  stored?: DataSourceView;
  onReload: () => unknown;
  onClose: () => void;
}

/** Publishes a new DataSource, or changes a stored one. */
export function DataSourceDialog({ stored, onReload, onClose }: DataSourceDialogProps): ReactNode {
  const [draft, setDraft] = useState(() => draftOf(stored));
  const save = useMutation({ mutationFn: (check: boolean) => publish(draft, check, stored), onSuccess: onClose });
  const isAway = save.isError && ['unreachable', 'interrupted'].includes(failureOf(save.error).kind);
  const edit = (changes: Partial<Draft>): void => {
    setDraft((before) => ({ ...before, ...changes }));
    if (save.isError) save.reset();
  };
  const part = { draft, edit, stored };
  return (
    <Dialog guarded title={stored ? `Edit “${stored.name}”` : 'Publish a DataSource'} size={920} onClose={onClose}>
      <Form onSubmit={() => save.mutate(true)}>
        <TextInput label="DataSource Name" data-autofocus {...plainText(draft.name, (name) => edit({ name }))} />
        <SimpleGrid cols={{ base: 1, sm: 2 }} spacing="sm" style={{ alignItems: 'start' }}>
          <Fieldset legend="Database">
            <ConnectionForm
              role="source"
              except={[PORTAL]}
              endpoint={draft.endpoint}
              onChange={(endpoint) => edit({ endpoint })}
              stored={stored && { endpoint: stored.endpoint, secrets: stored.storedSecrets }}
              origin={stored && { kind: 'DataSource', name: stored.name }}
              test={(endpoint) => client.portal.test.mutate({ endpoint, previousName: stored?.name })}
            />
          </Fieldset>
          <Stack gap="sm">
            <Fieldset legend="What is published">
              <Content {...part} />
            </Fieldset>
            <Fieldset legend="Who can read it">
              <Readers {...part} />
            </Fieldset>
          </Stack>
        </SimpleGrid>
        <Problem error={save.error} onReload={onReload} />
        <DialogButtons onCancel={onClose}>
          {isAway && (
            <Button variant="default" onClick={() => save.mutate(false)}>
              {stored ? 'Save' : 'Publish'} Without Checking
            </Button>
          )}
          <Button type="submit" loading={save.isPending}>
            {stored ? 'Save' : 'Publish'}
          </Button>
        </DialogButtons>
      </Form>
    </Dialog>
  );
}
