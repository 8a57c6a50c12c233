import { EventEmitter } from 'node:events';
import type { Visit } from '../../../../src-shared/portal.ts';

const KEPT = 100;

/** The Portal's latest sessions and refusals, for its owner. They are kept in memory only. */
export class Activity extends EventEmitter<{ problem: [message: string] }> {
  readonly #visits: Visit[] = [];
  #count = 0;

  /** The newest first. */
  recent(): Visit[] {
    return this.#visits;
  }

  begin(who: Pick<Visit, 'dataSource' | 'user' | 'address'>): Visit {
    const visit = { ...who, id: ++this.#count, at: new Date().toISOString(), open: true, rows: 0 };
    this.#visits.unshift(visit);
    this.#visits.splice(KEPT);
    return visit;
  }

  /** The first problem is the cause of any others. */
  problem(visit: Visit, message: string): void {
    if (visit.problem !== undefined) return;
    visit.problem = message;
    this.emit('problem', `DataSource "${visit.dataSource}", for ${visit.address}: ${message}`);
  }
}
