import {
  IconArrowsRightLeft,
  IconBroadcast,
  IconLayoutDashboard,
  IconTerminal2,
  IconWorldShare,
  type Icon,
} from '@tabler/icons-react';
import type { ComponentType } from 'react';
import { ConsoleTab } from '../console/ConsoleTab.tsx';
import { ListenersTab } from '../listeners/ListenersTab.tsx';
import { OverviewTab } from '../overview/OverviewTab.tsx';
import { PortalTab } from '../portal/PortalTab.tsx';
import { TransfersTab } from '../transfers/TransfersTab.tsx';

interface Tab {
  label: string;
  icon: Icon;
  Panel: ComponentType;
}

/** The main tabs, in order. Alt with a tab's number opens it. */
export const tabs: Tab[] = [
  { label: 'Transfers', icon: IconArrowsRightLeft, Panel: TransfersTab },
  { label: 'Console', icon: IconTerminal2, Panel: ConsoleTab },
  { label: 'Listeners', icon: IconBroadcast, Panel: ListenersTab },
  { label: 'Portal', icon: IconWorldShare, Panel: PortalTab },
  { label: 'Overview', icon: IconLayoutDashboard, Panel: OverviewTab },
];
