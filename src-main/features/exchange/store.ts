import type { ScheduleStore } from '../schedules/index.ts';
import type { ShareStore } from '../shares/index.ts';

/** A file holds definitions together with what these features keep for them. */
export type ExchangeStore = ScheduleStore & ShareStore;
