import {
  IconAlertTriangle,
  IconBan,
  IconCircleCheck,
  IconCircleX,
  IconClock,
  IconPlayerPlay,
  IconPlugConnectedX,
  type Icon,
} from '@tabler/icons-react';
import { describeRefusals, type RunStatus, type RunSummary, type Trigger } from '../../src-shared/runs.ts';
import { shortLocation } from './format.ts';

interface StatusLook {
  label: string;
  color: string;
  icon: Icon;
}

const statuses: Record<RunStatus, StatusLook> = {
  queued: { label: 'Queued', color: 'gray', icon: IconClock },
  running: { label: 'Running', color: 'indigo', icon: IconPlayerPlay },
  succeeded: { label: 'Succeeded', color: 'teal', icon: IconCircleCheck },
  failed: { label: 'Failed', color: 'red', icon: IconCircleX },
  cancelled: { label: 'Cancelled', color: 'gray', icon: IconBan },
  interrupted: { label: 'Interrupted', color: 'orange', icon: IconPlugConnectedX },
};

export type RunState = Pick<RunSummary, 'status' | 'refusedFiles'>;

/** How a run's state is shown. A success that left files out is no plain success. */
export function statusOf(run: RunState): StatusLook {
  const label = describeRefusals(run);
  return label ? { label, color: 'orange', icon: IconAlertTriangle } : statuses[run.status];
}

const triggers: Record<Trigger['kind'], string> = {
  window: 'Window',
  'command-line': 'Command line',
  listener: 'Listener',
  watch: 'Watched folder',
  schedule: 'Schedule',
  follow: 'The service, to follow the log',
};

/** Who or what started a run: "Listener, ada, 10.0.0.7". */
export function describeTrigger({ kind, user, address }: Trigger): string {
  return [triggers[kind], user, address].filter(Boolean).join(', ');
}

export function runTitle({ definition, edited, from, to }: RunSummary): string {
  if (edited) return `${definition} (edited)`;
  return definition ?? `${shortLocation(from)} → ${shortLocation(to)}`;
}

export const changeLabels = [
  ['inserted', 'Inserted'],
  ['updated', 'Updated'],
  ['deleted', 'Deleted'],
] as const;
