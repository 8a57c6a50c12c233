import { Badge, Button, Group, Switch, Text } from '@mantine/core';
import { IconCertificate, IconLock, IconWorld } from '@tabler/icons-react';
import { useMutation, useQuery } from '@tanstack/react-query';
import type { TRPCOptionsProxy } from '@trpc/tanstack-react-query';
import { useId, useState, type ReactNode } from 'react';
import type { serverRouter } from '../../src-main/shells/api/routers/server.ts';
import type { ServerView } from '../../src-shared/server.ts';
import { queryClient } from '../api.ts';
import { Certificate } from './Certificate.tsx';
import { Confirm } from './Confirm.tsx';
import { CopyButton } from './CopyButton.tsx';
import { notifyDone } from './notify.ts';
import { Problem } from './Problem.tsx';
import { Section } from './Section.tsx';
import { AddressFields, type Draft, KeystoreFields, toChange } from './ServerFields.tsx';

interface ServerCardProps {
  title: string;
  description?: string;
  /** A `serverRouter`, such as `trpc.portal.https`. */
  server: TRPCOptionsProxy<ReturnType<typeof serverRouter>>;
  /** Added to the server's address where that is shown. */
  path?: string;
}

/** The settings of one of the Portal's or the listeners' servers. ON/OFF saves the fields as they stand, like SAVE. */
export function ServerCard({ title, description, server, path = '' }: ServerCardProps): ReactNode {
  const formId = useId();
  const [draft, setDraft] = useState<Draft>({});
  const [replacing, setReplacing] = useState(false);
  const { data: view, error } = useQuery(server.view.queryOptions());
  const saved = (message: string) => (next: ServerView) => {
    queryClient.setQueryData(server.view.queryKey(), next);
    setDraft({});
    notifyDone(`${title}: ${message}`);
  };
  const save = useMutation(server.save.mutationOptions({ onSuccess: saved('saved') }));
  const generate = useMutation(server.generateCertificate.mutationOptions({ onSuccess: saved('new certificate') }));
  if (!view) {
    return (
      <Section title={title} description={description}>
        <Problem error={error} />
      </Section>
    );
  }

  const submit = (action: typeof save, extra?: Draft): void => {
    save.reset();
    generate.reset();
    setReplacing(false);
    action.mutate(toChange({ ...draft, ...extra }));
  };
  const fields = { view, draft, edit: (changed: Draft) => setDraft({ ...draft, ...changed }) };
  const on = (save.isPending ? save.variables.on : undefined) ?? view.on;
  return (
    <Section
      title={title}
      icon={view.secure ? IconLock : IconWorld}
      description={description}
      actions={
        <Switch
          size="md"
          color="teal"
          onLabel="ON"
          offLabel="OFF"
          styles={{ trackLabel: { fontSize: 10, color: on ? undefined : 'var(--mantine-color-text)' } }}
          style={{ '--switch-width': '52px' }}
          aria-label={`${title} ON/OFF`}
          checked={on}
          onChange={() => submit(save, { on: !on })}
        />
      }
    >
      <form
        id={formId}
        style={{ display: 'contents' }}
        onSubmit={(event) => {
          event.preventDefault();
          submit(save);
        }}
      >
        <AddressFields {...fields} />
        {view.secure && <KeystoreFields {...fields} />}
      </form>
      {view.certificate && <Certificate key={view.certificate.fingerprint} certificate={view.certificate} />}
      <Problem error={save.error ?? generate.error ?? (view.error && { kind: 'failed', message: view.error })} />
      <Group gap="xs" mt="auto" pt={4}>
        <Button type="submit" form={formId} loading={save.isPending}>
          SAVE
        </Button>
        {view.secure && (
          <Button
            variant="default"
            leftSection={<IconCertificate size={16} />}
            loading={generate.isPending}
            onClick={() => (view.certificate ? setReplacing(true) : submit(generate))}
          >
            Generate Certificate
          </Button>
        )}
        {Object.keys(draft).length > 0 && <Badge color="yellow">Not saved</Badge>}
      </Group>
      <Group gap={6} wrap="nowrap" mih={28} role="status">
        <Badge color={view.url ? 'teal' : 'gray'} flex="none">
          {view.url ? 'Listening' : 'Not listening'}
        </Badge>
        {view.url && (
          <>
            <Text ff="monospace" size="xs" style={{ overflowWrap: 'anywhere' }}>
              {view.url + path}
            </Text>
            <CopyButton value={view.url + path} label="Copy the address" />
          </>
        )}
      </Group>
      {replacing && (
        <Confirm
          title="Replace the certificate?"
          action="Replace"
          onConfirm={() => submit(generate)}
          onClose={() => setReplacing(false)}
        >
          Clients that trust the present certificate cannot connect until they have the new one.
        </Confirm>
      )}
    </Section>
  );
}
