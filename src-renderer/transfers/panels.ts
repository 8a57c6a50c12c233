import type { ComponentType } from 'react';
import type { ConnectorInfo } from '../../src-shared/endpoint.ts';
import type { PanelProps } from '../draft/draft.ts';
import { FeedPanel } from '../feeds/FeedPanel.tsx';
import { SchedulePanel } from '../schedules/SchedulePanel.tsx';
import { LoadPanel } from './options/LoadPanel.tsx';
import { hasOptions, OptionsPanel } from './options/OptionsPanel.tsx';
import { ParametersPanel } from './options/ParametersPanel.tsx';
import { RulesPanel } from './rules/RulesPanel.tsx';
import { wildcardRules } from './rules/wildcard-rules.ts';
import { TablesPanel } from './tables/TablesPanel.tsx';

interface PanelTab {
  label: string;
  Panel: ComponentType<PanelProps>;
  /** Whether the tab is offered for this kind of source. Default: always. */
  when?: (source: ConnectorInfo | undefined) => boolean | undefined;
  /** Whether it holds a setting that is not the default, which a dot then points out. */
  inUse?: (props: PanelProps) => boolean;
}

/** The tabs of the card under Source and Destination, in order. */
export const panels: PanelTab[] = [
  { label: 'Feed', Panel: FeedPanel, when: (source) => source?.feed },
  { label: 'Tables', Panel: TablesPanel },
  {
    label: 'Rules',
    Panel: RulesPanel,
    inUse: ({ transfer: { toSchema, names, exclude, casts, shapes } }) =>
      [toSchema, names, exclude, casts, wildcardRules(shapes).length].some(Boolean),
  },
  { label: 'Load Mode', Panel: LoadPanel, inUse: ({ transfer }) => (transfer.load?.mode ?? 'snapshot') !== 'snapshot' },
  { label: 'Parameters', Panel: ParametersPanel, inUse: ({ transfer }) => Boolean(transfer.parameters?.length) },
  { label: 'Options', Panel: OptionsPanel, inUse: hasOptions },
  { label: 'Schedule', Panel: SchedulePanel },
];
