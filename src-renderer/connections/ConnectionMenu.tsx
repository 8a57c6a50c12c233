import { ActionIcon, Menu, Text, Tooltip } from '@mantine/core';
import { IconDeviceFloppy, IconPlug, IconSettings } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { canBeSaved, type ConnectionView, onConnection, ownSettings } from '../../src-shared/connections.ts';
import type { ConnectorInfo } from '../../src-shared/endpoint.ts';
import { Clipped } from '../parts/Clipped.tsx';
import type { ConnectionProps } from '../parts/ConnectionField.tsx';
import { useConnectors } from '../parts/connectors.ts';
import { connectionDialogs, useConnections } from './state.ts';

const LABEL = 'Saved connections';

/** Puts a saved connection into a form, or saves the form as one. `except` has the connectors that it does not offer. */
export function ConnectionMenu(props: ConnectionProps & { except?: string[] }): ReactNode {
  const { role, endpoint, stored, origin, onChange, except = [] } = props;
  const connectors = useConnectors();
  const connectorOf = (id: string): ConnectorInfo | undefined => connectors.find((each) => each.id === id);
  const offered = (useConnections() ?? []).filter(
    ({ endpoint: { connector } }) =>
      role && connectorOf(connector)?.roles.includes(role) && !except.includes(connector),
  );
  const current = connectorOf(endpoint.connector);

  /** The form's choice of data stays where the connection makes none. */
  const choose = (connection: ConnectionView): void => {
    const { connector } = connection.endpoint;
    const fields = connectorOf(connector)?.fields ?? [];
    const kept = connector === endpoint.connector ? endpoint.settings : {};
    const settings = { ...kept, ...ownSettings(connection.endpoint, fields) };
    onChange(onConnection({ connector, settings }, connection, fields));
  };
  const saveAsConnection = (): void =>
    connectionDialogs.change({
      editing: { endpoint, held: stored && origin && { ...stored, origin }, onSaved: choose },
    });

  return (
    <Menu
      position="bottom-end"
      shadow="md"
      width={300}
      withinPortal={false}
      floatingStrategy="fixed"
      withInitialFocusPlaceholder={false}
    >
      <Tooltip label={LABEL}>
        <Menu.Target>
          <ActionIcon variant={offered.length > 0 ? 'light' : 'default'} size={32} aria-label={LABEL}>
            <IconPlug size={16} />
          </ActionIcon>
        </Menu.Target>
      </Tooltip>
      <Menu.Dropdown mah="min(24rem, 55dvh)" style={{ overflowY: 'auto' }}>
        {offered.map((connection) => (
          <Menu.Item key={connection.name} styles={{ itemLabel: { minWidth: 0 } }} onClick={() => choose(connection)}>
            <Clipped fw={550}>{connection.name}</Clipped>
            <Text size="xs" c="gray" truncate>
              {connection.location}
            </Text>
          </Menu.Item>
        ))}
        {offered.length > 0 && <Menu.Divider />}
        {current && canBeSaved(current) && endpoint.connection === undefined && (
          <Menu.Item leftSection={<IconDeviceFloppy size={16} />} onClick={saveAsConnection}>
            Save as a Connection…
          </Menu.Item>
        )}
        <Menu.Item
          leftSection={<IconSettings size={16} />}
          onClick={() => connectionDialogs.change({ managing: true })}
        >
          Manage Connections…
        </Menu.Item>
      </Menu.Dropdown>
    </Menu>
  );
}
