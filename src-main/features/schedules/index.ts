/** What other features may use of this one. */
export { firstRunOf } from './edit.ts';
export type { ScheduleStore } from './schedules.ts';
