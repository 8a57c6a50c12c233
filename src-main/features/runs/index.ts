/** What other features may use of this one. */
export type { Core } from './core.ts';
export { followingRuns, lastRuns, latestRuns } from './definition-runs.ts';
export { describeSuccess } from './ending.ts';
export { isFollowing } from './following.ts';
export type { RunStore } from './history.ts';
export type { RunRequest, Runs, Ticket } from './runs.ts';
