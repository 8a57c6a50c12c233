/**
 * Behind a pooler in transaction mode, each transaction may run on another backend, which other clients use before and
 * after it. So a pooled session keeps nothing on the server: every statement runs in a transaction that begins by
 * applying the session's settings to itself.
 * https://www.pgbouncer.org/features.html#sql-feature-map-for-pooling-modes
 */
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type pg from 'pg';
import { textLiteral } from './dialect.ts';
import type { SettingRow } from './setup.ts';

const BEGINS_TRANSACTION = /^\s*BEGIN\b/i;
const REFUSED_IN_TRANSACTION = /^\s*((CREATE|DROP) DATABASE|VACUUM)\b/i;

export class PooledTransactions {
  readonly name = `DataPortal ${randomUUID()}`;
  /** SET takes no snapshot, unlike a SELECT, so the caller's own BEGIN can still choose an isolation level. */
  private readonly opening = [
    'BEGIN',
    'SET LOCAL search_path TO DEFAULT',
    `SET LOCAL application_name = '${this.name}'`,
  ];
  private readonly oneAtATime = pLimit(1);

  constructor(private readonly client: pg.Client) {}

  addSettings(settings: SettingRow[]): void {
    this.opening.push(...settings.map(({ name, value }) => `SET LOCAL ${name} = ${textLiteral(value)}`));
  }

  /** Begins a transaction with the session's settings, unless one is open. Says whether it did. */
  async begin(): Promise<boolean> {
    if (this.client.getTransactionStatus() !== 'I') return false;
    await this.client.query(this.opening.join('; '));
    return true;
  }

  /** Calls `send`, which sends `sql`. Nothing in the SQL may follow a COMMIT or a ROLLBACK, which ends the settings. */
  run<Result>(sql: string, send: () => Promise<Result>): Promise<Result> {
    return this.oneAtATime(async () => {
      const mustEnd = !REFUSED_IN_TRANSACTION.test(sql) && (await this.begin()) && !BEGINS_TRANSACTION.test(sql);
      try {
        const result = await send();
        if (mustEnd) await this.client.query('COMMIT');
        return result;
      } catch (error) {
        // The driver learns the transaction's status only after it has reported an error. An empty query waits for that.
        await this.client.query(mustEnd ? 'ROLLBACK' : '').catch(() => undefined);
        throw error;
      }
    });
  }
}
