import { existsSync } from 'node:fs';
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import { feedMode, parseFeedSchema } from '../../../../src-shared/feeds.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { counted } from '../../../../src-shared/wording.ts';
import type { Batch, ReadRequest, Snapshot, Source } from '../../../engine/source.ts';
import { fingerprintOf } from '../../kit/tabular/files.ts';
import { select } from '../../kit/tabular/select.ts';
import { FILE_DIALECT } from '../../kit/tabular/source.ts';
import type { Remote } from './fetch/remote.ts';
import { type FeedSettings, resolved, tableOf } from './fields.ts';
import { fit } from './fit.ts';
import { discoverFeed, waitingFiles } from './inspect.ts';
import type { Feed } from './intake.ts';
import { type Layout, layoutOf } from './layout.ts';
import { openLog } from './log.ts';
import { Rows } from './rows.ts';
import { FeedRun } from './run.ts';

const UNVERIFIED =
  'Nothing is loaded until the schema is verified: in the Feed tab, or with "dataportal feeds schema" and "dataportal feeds verify".';

/** The waiting files that fit, as a run would read them if nothing had been loaded yet. */
function peek(feed: Feed, layout: Layout, notes: Note[]): Snapshot {
  const { settings, signal } = feed;
  async function* batches(): AsyncGenerator<Batch> {
    for (const file of await waitingFiles(feed)) {
      const tables = await fit(file, layout.fields, settings, signal).catch((error: unknown) => {
        if (!isKind(error, 'value', 'mismatch')) throw error;
      });
      if (tables)
        yield* new Rows(layout, settings).read([{ ...file, hash: '', id: '', tables: () => Promise.resolve(tables) }]);
    }
  }
  const read = (request: ReadRequest): AsyncIterable<Batch> => select(batches(), layout.table.columns, request);
  return { tables: [layout.table], notes, streams: 1, read };
}

/** A first run says what it found. */
async function discoveryNotes(feed: Feed): Promise<Note[]> {
  const { files, columns, remarks } = await discoverFeed(feed);
  const list = columns.map(({ name, type }) => `"${name}" ${type}`).join(', ');
  const found = `Discovered ${counted(columns.length, 'column')} in ${files.length === 1 ? files[0] : counted(files.length, 'file')}: ${list}.`;
  const messages = [found, ...remarks, UNVERIFIED];
  for (const message of messages) feed.log(message === found ? 'info' : 'warning', message);
  return messages.map((message) => ({ kind: 'caution', message }));
}

export function openFeed(given: FeedSettings, signal: AbortSignal, remote?: Remote): Source {
  const settings = resolved(given);
  let listener: ((message: string) => void) | undefined;
  const log = openLog(settings, (message) => listener?.(message));
  const feed: Feed = { settings, remote, log, signal };
  const quietly: Feed = { ...feed, log: () => undefined };
  const schema = settings.schema === undefined ? undefined : parseFeedSchema(settings.schema);
  if (!remote && !existsSync(settings.folder)) {
    throw new DataPortalError('not-found', `The drop folder ${settings.folder} does not exist.`);
  }
  let transferring = false;
  let isTrial = false;
  let run: FeedRun | undefined;
  return {
    dialect: FILE_DIALECT,
    fingerprint: fingerprintOf(settings.folder),
    runsSql: false,
    feed: {
      defaultMode: feedMode(settings),
      async idle() {
        transferring = true;
        return schema?.verified ? undefined : discoveryNotes(feed);
      },
    },
    onLog: (next) => (listener = next),
    list: () => Promise.resolve({ tables: [{ name: tableOf(settings), kind: 'table' }], notes: [], partial: true }),
    async test() {
      const waiting = `${counted((await waitingFiles(feed)).length, 'file')} in the drop folder`;
      if (!remote) return `Found ${waiting}.`;
      await remote.test?.();
      return `Connected. Found ${counted((await remote.list()).length, 'file')} at ${remote.label}, and ${waiting}.`;
    },
    async snapshot(request) {
      const layout = layoutOf((schema ?? (await discoverFeed(quietly))).columns, settings);
      if (request.peek)
        return peek(quietly, layout, schema?.verified ? [] : [{ kind: 'caution', message: UNVERIFIED }]);
      if (!transferring) {
        throw new DataPortalError(
          'usage',
          advised`A feed's files leave its folder, so its table cannot be compared afterwards. ${remedy('Verify it as it runs', { option: 'verify', value: true })}.`,
        );
      }
      isTrial = request.intake?.trial ?? false;
      const untidy = { ...settings, archive: false, archiveDays: '0' };
      // The run that failed has left its downloads in the drop folder.
      const own = isTrial
        ? { ...quietly, settings: untidy, remote: undefined }
        : request.shared
          ? { ...feed, settings: untidy }
          : feed;
      return (run = await FeedRun.open(own, layout, request));
    },
    async close(failure) {
      // The run's own log gets the failure from the engine.
      listener = undefined;
      if (failure && transferring && !isTrial && !run?.explained)
        log('error', `The files were not loaded, and stay in place. ${failure}`);
      await remote?.close();
    },
  };
}
