import { Badge, Button, Group, Switch, Text } from '@mantine/core';
import { IconCertificate, IconLock, IconWorld } from '@tabler/icons-react';
import { useDidUpdate } from '@mantine/hooks';
import { skipToken, useMutation, useQuery } from '@tanstack/react-query';
import type { TRPCOptionsProxy } from '@trpc/tanstack-react-query';
import { useId, useState, type ReactNode } from 'react';
import type { serverRouter } from '../../src-main/shells/api/routers/server.ts';
import { refresh } from '../api.ts';
import { Certificate } from './Certificate.tsx';
import { CopyButton } from './CopyButton.tsx';
import { failureOf } from './failure.ts';
import { notifyDone } from './notify.ts';
import { Problem } from './Problem.tsx';
import { confirm } from './questions.ts';
import { Section } from './Section.tsx';
import { AddressFields, type Draft, KeystoreFields, toChange } from './ServerFields.tsx';
import { submitting } from './submit.ts';

interface ServerCardProps {
  title: string;
  description?: string;
  /** A `serverRouter`, such as `trpc.portal.https`. */
  server: TRPCOptionsProxy<ReturnType<typeof serverRouter>>;
  /** Added to the server's address where that is shown. */
  path?: string;
}

/** The settings of one of the Portal's or the listeners' servers. ON saves the fields as they stand, and OFF leaves them. */
export function ServerCard({ title, description, server, path = '' }: ServerCardProps): ReactNode {
  const formId = useId();
  const [draft, setDraft] = useState<Draft>({});
  const { data: view, error } = useQuery(server.view.queryOptions());
  const saved = (message: string) => async (): Promise<void> => {
    await refresh(server.view);
    notifyDone(`${title}: ${message}`);
  };
  const save = useMutation(server.save.mutationOptions({ onSuccess: saved('saved') }));
  const generate = useMutation(server.generateCertificate.mutationOptions({ onSuccess: saved('new certificate') }));
  const forgetErrors = (): void => {
    if (save.isError) save.reset();
    if (generate.isError) generate.reset();
  };
  // A refusal no longer holds once the port is free, or the server has been changed elsewhere.
  const { port = view?.port ?? 0, address = view?.address ?? '' } = save.variables ?? {};
  const wasInUse = save.isError && failureOf(save.error).kind === 'locked';
  const { data: isFree } = useQuery(
    server.isFree.queryOptions(wasInUse ? { port, address } : skipToken, { gcTime: 0 }),
  );
  useDidUpdate(forgetErrors, [view]);
  useDidUpdate(() => (isFree ? forgetErrors() : undefined), [isFree]);
  if (!view) {
    return (
      <Section title={title} description={description}>
        <Problem error={error} />
      </Section>
    );
  }

  const submit = (action: typeof save, extra?: Draft): void => {
    forgetErrors();
    action.mutate(toChange({ ...draft, ...extra }), { onSuccess: () => setDraft({}) });
  };
  const askReplace = (): void =>
    confirm({
      title: 'Replace the certificate?',
      action: 'Replace',
      loss: 'Clients that trust the present certificate cannot connect until they have the new one.',
      onConfirm: () => submit(generate),
    });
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
          onChange={() => (on ? save.mutate({ on: false }) : submit(save, { on: true }))}
        />
      }
    >
      <form id={formId} style={{ display: 'contents' }} onSubmit={submitting(() => submit(save))}>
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
            onClick={() => (view.certificate ? askReplace() : submit(generate))}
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
      {view.isUncertified && (
        <Text size="xs" c="orange">
          The certificate does not name this address, so clients will refuse it. Use a name that it is valid for.
        </Text>
      )}
    </Section>
  );
}
