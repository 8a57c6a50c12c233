import { workerData } from 'node:worker_threads';
import { sqliteDriver } from '../../../platform/sqlite-driver.ts';
import { type Sweep, work } from './sweep.ts';

const { path, sweep } = workerData as { path: string; sweep: Sweep };
const db = new (sqliteDriver())(path, { readonly: true, timeout: 0 });
await work(db, sweep).finally(() => db.close());
