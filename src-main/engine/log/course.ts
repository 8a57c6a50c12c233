/** Where a copy stands in its source's log, and what the next batch needs. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { type ChangeLog, LogGone, type LogPosition, type LogSurvey } from '../change-log.ts';
import type { Ledger } from '../ledger.ts';
import { Collector, type LogBatch } from './batch.ts';
import { type Standing, type Tracked, recordOf, refsOf } from './tracking.ts';

/** Another run has written the copy since this one last looked. */
export class Overtaken extends DataPortalError {
  constructor() {
    super('interrupted', 'Another run has changed the copy meanwhile.');
  }
}

/** Fails unless a ledger still has the tracked tables at a position. */
export function requirePosition(ledger: Ledger, reader: string, tables: Tracked[], position: LogPosition): void {
  for (const { plan, signature } of tables) {
    const record = recordOf(ledger, reader, plan.chosen.label);
    if (record?.position.at !== position.at || record.signature !== signature) throw new Overtaken();
  }
}

/** A standing with its stream. */
export class Course {
  private constructor(
    private readonly log: ChangeLog,
    readonly standing: Standing,
    readonly collector: Collector,
    /** That of the copy. */
    public position: LogPosition,
  ) {}

  /** Rejects with `LogGone` if the log cannot be read from the standing's position. */
  static async open(log: ChangeLog, standing: Standing): Promise<Course> {
    const { tables, position } = standing;
    if (!position) throw new LogGone('the copy has no position');
    const [logged, coverage] = [tables.map((each) => each.logged), tables.map((each) => each.coverage)];
    return new Course(log, standing, new Collector(await log.read(logged, coverage, position)), position);
  }

  /** Some table may change without a trace in the log, so every step compares it. */
  get hasUnloggedTables(): boolean {
    return this.standing.tables.some(({ coverage }) => coverage.detail === 'nothing');
  }

  /** The copy has sequences of their own. The log does not have their values, and only a plan moves them. */
  get hasSequences(): boolean {
    const { inventory, ownership } = this.standing.planning;
    const records = inventory.ledger.flatMap(({ objects = [] }) => objects).filter((each) => ownership.isOwn(each));
    return records.some(({ objects }) => objects.some(({ kind }) => kind === 'sequence'));
  }

  /** Adds to a batch what has changed without an event in the log. It must be called after the batch has been gathered. */
  async inspect(batch: LogBatch): Promise<LogSurvey> {
    const { planning, survey: before, tables } = this.standing;
    const survey = await this.log.survey(refsOf(planning));
    if (survey.server !== before.server) throw new LogGone('the source is another server than before');
    if (survey.listing !== before.listing) batch.isRestructured = true;
    for (const [at, { place }] of tables.entries()) {
      if (survey.marks[place] === before.marks[place]) continue;
      batch.addGap(at, 'its structure changed');
      batch.isRestructured = true;
    }
    return survey;
  }

  /** Notes that the copy has reached a position. */
  advance(position: LogPosition): void {
    this.position = position;
    this.collector.stream.confirm(position);
  }
}
