import { Button, Group, type MantineSpacing, Paper, Text } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { hubProtocol } from '../../../src-shared/agents.ts';
import { refresh, trpc } from '../../api.ts';
import { Problem } from '../../parts/Problem.tsx';

/** Shown while an agent's file would lead to a Portal that is off, since no such file is handed out. */
export function PortalNeeded({ mt }: { mt?: MantineSpacing }): ReactNode {
  const { data: http } = useQuery(trpc.portal.http.view.queryOptions());
  const { data: https } = useQuery(trpc.portal.https.view.queryOptions());
  const turnOn = useMutation(trpc.portal.https.save.mutationOptions({ onSettled: () => refresh(trpc.portal.https) }));
  if (!http || !https || { http, https }[hubProtocol({ http, https })].on) return null;
  return (
    <>
      <Paper withBorder p="xs" mt={mt}>
        <Group justify="space-between" gap="xs" wrap="nowrap">
          <Text>
            An agent dials the HTTPS Portal, which is off. It is set to {https.address}, port {https.port}.
          </Text>
          <Button variant="light" flex="none" loading={turnOn.isPending} onClick={() => turnOn.mutate({ on: true })}>
            Turn It On
          </Button>
        </Group>
      </Paper>
      <Problem error={turnOn.error} />
    </>
  );
}
