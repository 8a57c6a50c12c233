import type { Note } from '../../src-shared/report.ts';
import { type Transfer, transferSchema } from '../../src-shared/transfer.ts';
import { validate } from '../../src-shared/validate.ts';
import type { Connections } from './connector.ts';
import type { Engine, RunOptions } from './engine.ts';
import { describeTables, planTransfer, previewTable, tableSettings, testEndpoint } from './inspect.ts';
import { checkLogOptions } from './log-reader.ts';
import { cutOver } from './log/cutover.ts';
import { LogRun } from './log/run.ts';
import { listReaders, releaseReader } from './run/log-readers.ts';
import { TransferRun } from './run/transfer.ts';
import { ownedTables, unloadTables } from './run/unload.ts';
import { type Session, inSession } from './session.ts';
import { verifyTransfer } from './verify/verify.ts';

function checked(transfer: Transfer): Transfer {
  const valid = validate(transferSchema, transfer, 'The transfer');
  checkLogOptions(valid);
  return valid;
}

export function createEngine(connections: Connections): Engine {
  const within = <Result>(
    options: RunOptions | undefined,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> => inSession(connections, options?.signal, work);
  /** About the ends whose connectors have never met their real servers. */
  const cautionsFor = ({ from, to }: Transfer): Note[] =>
    [connections.untried?.(from, 'source'), connections.untried?.(to, 'destination')].flatMap((message) =>
      message === undefined ? [] : { kind: 'caution', message },
    );
  /** A load into such a destination is verified, unless the transfer says otherwise. */
  const withDefaultVerify = (transfer: Transfer): Transfer => ({
    ...transfer,
    verify: transfer.verify ?? connections.untried?.(transfer.to, 'destination') !== undefined,
  });

  const engine: Engine = {
    async transfer(transfer, options = {}) {
      const valid = withDefaultVerify(checked(transfer));
      for (const { message } of cautionsFor(valid)) options.onProgress?.({ type: 'status', message });
      return (
        valid.fromLog ? new LogRun(connections, valid, options) : new TransferRun(connections, valid, options)
      ).perform();
    },
    plan: (transfer, options = {}) =>
      within(options, async (session) => {
        const valid = withDefaultVerify(checked(transfer));
        const plan = await planTransfer(session, valid, options);
        return { ...plan, notes: [...cautionsFor(valid), ...plan.notes] };
      }),
    verify: (transfer, options = {}) =>
      within(options, (session) => verifyTransfer(session, checked(transfer), options)),
    cutOver: (transfer, options = {}) => cutOver(engine, transfer, options),
    logReaders: (from, options) => listReaders(connections, from, options?.signal),
    releaseLog: (from, reader, options) => releaseReader(connections, from, reader, options?.signal),
    listTables: (from, options) =>
      within(options, async (session) => (await (await session.openSource(from)).list()).tables),
    describe: (choice, options) => within(options, (session) => describeTables(session, choice)),
    preview: (transfer, table, options) =>
      within(options, (session) => previewTable(session, transfer, table, options)),
    settings: (choice, options) => within(options, (session) => tableSettings(session, choice)),
    owned: (to, options) => within(options, async (session) => ownedTables(await session.openDestination(to))),
    unload: (to, keep, options) => within(options, (session) => unloadTables(session, to, keep, options)),
    test: (endpoint, role, options) =>
      within(options, async (session) =>
        [await testEndpoint(session, endpoint, role), connections.untried?.(endpoint, role)].filter(Boolean).join(' '),
      ),
  };
  return engine;
}
