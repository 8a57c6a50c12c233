import { useQuery } from '@tanstack/react-query';
import type { Origin } from '../../src-main/shells/api/routers/connections.ts';
import type { ConnectionView } from '../../src-shared/connections.ts';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { trpc } from '../api.ts';
import { createState } from '../parts/state.ts';

/** What the dialog of one connection starts from. */
export interface Editing {
  endpoint: Endpoint;
  /** Absent for a new one. */
  previous?: ConnectionView;
  /** What holds secrets for these settings already, and which. */
  held?: { origin: Origin; endpoint: Endpoint; secrets: string[] };
  onSaved?: (saved: ConnectionView) => void;
}

interface Dialogs {
  managing: boolean;
  editing?: Editing;
  /** The last change of a name in this window, which unstored fields follow. */
  renamed?: { from: string; to: string };
}

/** The shell shows the dialogs, since a change of a connection may replace the form that opened them. */
export const connectionDialogs = createState<Dialogs>({ managing: false });

export function editConnection(previous: ConnectionView): void {
  const { name, endpoint, storedSecrets: secrets } = previous;
  const held: Editing['held'] = { origin: { kind: 'connection', name }, endpoint, secrets };
  connectionDialogs.change({ editing: { endpoint, previous, held } });
}

/** Undefined until they are read. */
export function useConnections(): ConnectionView[] | undefined {
  return useQuery(trpc.connections.list.queryOptions()).data;
}

/** The location without its scheme and its database, which the form that uses the connection has beside it. */
export function serverOf({ location }: ConnectionView): string {
  return /^[^/]*\/\/([^/?]+)/.exec(location)?.[1] ?? location;
}
