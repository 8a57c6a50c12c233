import { Badge, Flex, Group, Loader, Tabs, Title, useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import { useDidUpdate, useHotkeys } from '@mantine/hooks';
import { IconMoon, IconPlugConnectedX, IconSun } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useRef, type ReactNode } from 'react';
import logo from '../../assets/icon.svg';
import { isActive } from '../../src-shared/runs.ts';
import { ConnectionsButton } from '../connections/ManageConnections.tsx';
import { live, useLiveRuns } from '../console/live.ts';
import { AskedQuestion } from '../parts/Confirm.tsx';
import { connectorsQuery } from '../parts/connectors.ts';
import { isDialogOpen } from '../parts/Dialog.tsx';
import { Empty } from '../parts/Empty.tsx';
import { failureOf } from '../parts/failure.ts';
import { IconButton } from '../parts/IconButton.tsx';
import { place } from '../parts/navigation.ts';
import classes from './App.module.css';
import { tabs } from './tabs.ts';

function ThemeToggle(): ReactNode {
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme('light', { getInitialValueInEffect: false }) === 'dark' ? 'light' : 'dark';
  const [icon, label] = [other === 'dark' ? IconMoon : IconSun, `Switch to the ${other} theme`];
  return <IconButton icon={icon} iconSize={18} size={32} label={label} onClick={() => setColorScheme(other)} />;
}

function Unavailable({ error }: { error: unknown }): ReactNode {
  if (!error) return null;
  return (
    <Flex h="100%" role="alert">
      <Empty icon={IconPlugConnectedX} title="DataPortal cannot be opened">
        {failureOf(error).message}
      </Empty>
    </Flex>
  );
}

export function App(): ReactNode {
  const tab = place.use((now) => now.tab);
  const connectors = useQuery(connectorsQuery);
  const connected = useLiveRuns();
  const busy = live.use(({ runs }) => [...runs.values()].some(({ status }) => isActive(status)));
  // The focus would otherwise stay on a control of the tab that was left.
  const openTab = useRef<HTMLButtonElement>(null);
  useDidUpdate(() => openTab.current?.focus(), [tab]);
  useHotkeys(
    tabs.map(({ label }, index) => [`alt+${index + 1}`, () => !isDialogOpen() && place.change({ tab: label })]),
    [],
  );
  return (
    <Tabs value={tab} onChange={(next) => next && place.change({ tab: next })} variant="pills" className={classes.app}>
      <header className={classes.header}>
        <Group gap={8}>
          <img src={logo} alt="" width={26} height={26} />
          <Title order={1} fz="lg" lts="-0.01em">
            DataPortal
          </Title>
        </Group>
        <Tabs.List aria-label="Main" className={classes.tabs}>
          {tabs.map(({ label, icon: TabIcon }) => (
            <Tabs.Tab
              key={label}
              value={label}
              ref={label === tab ? openTab : undefined}
              className={classes.tab}
              leftSection={
                label === 'Console' && busy && connected ? (
                  <Loader size={16} color="currentColor" />
                ) : (
                  <TabIcon size={16} />
                )
              }
            >
              {label}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {!connected && (
          <Badge role="alert" color="red" size="lg" fz="xs">
            No connection to the DataPortal service
          </Badge>
        )}
        <Group gap={2} wrap="nowrap">
          {connectors.data && <ConnectionsButton hidden={!connected} />}
          <ThemeToggle />
        </Group>
      </header>
      <main style={{ flex: 1, minHeight: 0 }}>
        {tabs.map(({ label, Panel }) => (
          <Tabs.Panel key={label} value={label} h="100%">
            {connectors.data ? <Panel /> : <Unavailable error={connectors.error} />}
          </Tabs.Panel>
        ))}
      </main>
      <AskedQuestion />
    </Tabs>
  );
}
