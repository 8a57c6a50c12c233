import { Box, Group, Text, ThemeIcon } from '@mantine/core';
import { IconPencil, IconPlug, IconPlugOff } from '@tabler/icons-react';
import { useEffect, useEffectEvent, type ReactNode } from 'react';
import { onConnection } from '../../src-shared/connections.ts';
import { differ } from '../../src-shared/objects.ts';
import { sameLogin } from '../../src-shared/secrets.ts';
import { Clipped } from '../parts/Clipped.tsx';
import type { ConnectionProps } from '../parts/ConnectionField.tsx';
import { useConnector } from '../parts/connectors.ts';
import { IconButton } from '../parts/IconButton.tsx';
import classes from './Connections.module.css';
import { connectionDialogs, editConnection, serverOf, useConnections } from './state.ts';

/** Stands for the server and the login in a form that uses a saved connection. */
export function ChosenConnection({ endpoint, stored, onChange }: ConnectionProps): ReactNode {
  const { connection: name = '', ...unlinked } = endpoint;
  const { label, fields = [] } = useConnector(endpoint.connector) ?? {};
  const all = useConnections();
  const renamed = connectionDialogs.use((now) => now.renamed);
  const saved =
    all?.find((each) => each.name === name) ?? all?.find((each) => renamed?.from === name && renamed.to === each.name);

  // What is stored has followed the connection already, and is read again by whoever shows it.
  const isStored = stored !== undefined && !differ(stored.endpoint, endpoint);
  const isBehind = saved !== undefined && (saved.name !== name || !sameLogin(saved.endpoint, endpoint, fields));
  const follow = useEffectEvent(() => saved && onChange(onConnection(endpoint, saved, fields)));
  useEffect(() => {
    if (isBehind && !isStored) follow();
  }, [isBehind, isStored]);

  return (
    <Group role="group" aria-label="Saved connection" className={classes.chosen} gap="xs" wrap="nowrap">
      <ThemeIcon variant="light" size={32} radius="xl">
        <IconPlug size={18} />
      </ThemeIcon>
      <Box flex={1} miw={0}>
        <Clipped fw={600}>{name}</Clipped>
        {all && !saved && !isStored ? (
          <Text size="xs" c="red">
            It was renamed or deleted. Choose another.
          </Text>
        ) : (
          <Clipped size="xs" c="dimmed">
            {[label, saved && serverOf(saved)].filter(Boolean).join(' · ')}
          </Clipped>
        )}
      </Box>
      <Group gap={0} wrap="nowrap">
        {saved && <IconButton icon={IconPencil} label="Edit the connection" onClick={() => editConnection(saved)} />}
        <IconButton icon={IconPlugOff} label="Enter the server here instead" onClick={() => onChange(unlinked)} />
      </Group>
    </Group>
  );
}
