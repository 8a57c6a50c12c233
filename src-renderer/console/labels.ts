import {
  IconBan,
  IconCircleCheck,
  IconCircleX,
  IconClock,
  IconPlayerPlay,
  IconPlugConnectedX,
  type Icon,
} from '@tabler/icons-react';
import type { RunStatus, RunSummary, Trigger } from '../../src-shared/runs.ts';
import { shortLocation } from '../parts/format.ts';

export const statuses: Record<RunStatus, { label: string; color: string; icon: Icon }> = {
  queued: { label: 'Queued', color: 'gray', icon: IconClock },
  running: { label: 'Running', color: 'indigo', icon: IconPlayerPlay },
  succeeded: { label: 'Succeeded', color: 'teal', icon: IconCircleCheck },
  failed: { label: 'Failed', color: 'red', icon: IconCircleX },
  cancelled: { label: 'Cancelled', color: 'gray', icon: IconBan },
  interrupted: { label: 'Interrupted', color: 'orange', icon: IconPlugConnectedX },
};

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

export function runTitle({ definition, from, to }: RunSummary): string {
  return definition ?? `${shortLocation(from)} → ${shortLocation(to)}`;
}

export const changeLabels = [
  ['inserted', 'Inserted'],
  ['updated', 'Updated'],
  ['deleted', 'Deleted'],
] as const;
