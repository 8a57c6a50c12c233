/** What other features may use of this one. */
export type { PortalStore } from './data-sources.ts';
export type { Activity } from './hosting/activity.ts';
export { hostSources, Refusal, type Surroundings } from './hosting/host.ts';
export { concealed } from './hosting/published.ts';
export { redactor } from './hosting/redact.ts';
export { type Reply, Session } from './hosting/session.ts';
export { sendFrames, type Sessions } from './hosting/sessions.ts';
export { SourceThreads } from './hosting/threads.ts';
export type { Protocol } from './switches.ts';
