import { type Transfer, transferSchema } from '../../src-shared/transfer.ts';
import { validate } from '../../src-shared/validate.ts';
import type { Connections } from './connector.ts';
import type { Engine } from './engine.ts';
import { describeTables, planTransfer, previewTable, tableSettings, testEndpoint } from './inspect.ts';
import { checkLogOptions } from './log-reader.ts';
import { cutOver } from './log/cutover.ts';
import { runFromLog } from './log/run.ts';
import { checkLog, listReaders, releaseReader } from './run/log-readers.ts';
import { runTransfer } from './run/transfer.ts';
import { ownedTables, unloadTables } from './run/unload.ts';
import { inSession } from './session.ts';
import { untriedCautions, withDefaultVerify } from './untried.ts';
import { verifyTransfer } from './verify/verify.ts';

function checked(transfer: Transfer): Transfer {
  const valid = validate(transferSchema, transfer, 'The transfer');
  checkLogOptions(valid);
  return valid;
}

export function createEngine(connections: Connections): Engine {
  const engine: Engine = {
    async transfer(transfer, options = {}) {
      const valid = checked(transfer);
      for (const { message } of untriedCautions(connections, valid)) options.onProgress?.({ type: 'status', message });
      return (valid.fromLog ? runFromLog : runTransfer)(connections, withDefaultVerify(connections, valid), options);
    },
    plan: (transfer, options = {}) =>
      inSession(connections, options.signal, async (session) => {
        const valid = withDefaultVerify(connections, checked(transfer));
        const logNotes = valid.fromLog ? await checkLog(session, connections, valid, options) : [];
        const plan = await planTransfer(session, valid, connections.address(transfer.from), options);
        return { ...plan, notes: [...untriedCautions(connections, valid), ...logNotes, ...plan.notes] };
      }),
    verify: (transfer, options = {}) =>
      inSession(connections, options.signal, (session) =>
        verifyTransfer(session, checked(transfer), connections.address(transfer.from), options),
      ),
    cutOver: (transfer, options = {}) => cutOver(engine, transfer, options),
    logReaders: (from, options) => listReaders(connections, from, options?.signal),
    releaseLog: (from, reader, options) => releaseReader(connections, from, reader, options?.signal),
    listTables: (from, options) =>
      inSession(
        connections,
        options?.signal,
        async (session) => (await (await session.openSource(from)).list()).tables,
      ),
    describe: (choice, options) =>
      inSession(connections, options?.signal, (session) => describeTables(session, choice)),
    preview: (transfer, table, options) =>
      inSession(connections, options?.signal, (session) => previewTable(session, transfer, table, options)),
    settings: (choice, options) => inSession(connections, options?.signal, (session) => tableSettings(session, choice)),
    owned: (to, options) =>
      inSession(connections, options?.signal, async (session) => ownedTables(await session.openDestination(to))),
    unload: (to, keep, options) =>
      inSession(connections, options.signal, (session) => unloadTables(session, to, keep, options)),
    test: (endpoint, role, options) =>
      inSession(connections, options?.signal, async (session) =>
        [await testEndpoint(session, endpoint, role), connections.untried?.(endpoint, role)].filter(Boolean).join(' '),
      ),
  };
  return engine;
}
