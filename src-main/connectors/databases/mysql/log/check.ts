/** What a reader needs of the server's settings and of its login. */
import { type Lack, refuseLacks } from '../../../kit/sql/logging.ts';
import { unlessKind } from '../../../kit/unless-kind.ts';
import { textLiteral } from '../dialect.ts';
import { readGrants } from '../grants.ts';
import type { Server } from '../server.ts';
import type { MySession } from '../session.ts';
import { readLogStatus } from './positions.ts';

const SETTINGS = `SHOW GLOBAL VARIABLES WHERE variable_name IN ('log_bin', 'binlog_format', 'binlog_row_image',
  'binlog_row_value_options', 'binlog_transaction_compression', 'log_slave_updates', 'log_replica_updates')`;

/** MySQL has no such status, but its replicas log what they apply unless told not to. */
const REPLICATING = "SHOW GLOBAL STATUS WHERE variable_name IN ('slaves_running', 'wsrep_connected')";

const inOptionFile = (what: string, ...lines: string[]): Lack => ({
  what: `${what} in the server's option file, and restart the server:`,
  fix: ['[mysqld]', ...lines],
});

export async function checkServer(session: MySession, server: Server, database: string): Promise<void> {
  const settings = Object.fromEntries(await session.arrays(SETTINGS)) as Record<string, string | undefined>;
  const login = String(await session.value('SELECT current_user()'));
  const account = login
    .split(/@(?=[^@]*$)/)
    .map(textLiteral)
    .join('@');
  const holds = await readGrants(session);
  const isOn = settings.log_bin === 'ON';
  const status = isOn ? await unlessKind(readLogStatus(session, server), 'privilege') : undefined;
  const holdsAny = (...privileges: string[]): boolean => privileges.some((each) => holds(each, 'server'));
  const privileges = [
    holdsAny('REPLICATION SLAVE', 'REPLICATION REPLICA') ? [] : 'REPLICATION SLAVE',
    status || (!isOn && holdsAny('REPLICATION CLIENT', 'BINLOG MONITOR')) ? [] : 'REPLICATION CLIENT',
    server.isMariaDb || holdsAny('RELOAD', 'FLUSH_TABLES') ? [] : 'RELOAD',
  ].flat();

  const set = server.isMariaDb ? 'SET GLOBAL' : 'SET PERSIST';
  const wanted = {
    binlog_format: 'ROW',
    binlog_row_image: 'FULL',
    binlog_row_value_options: '',
    binlog_transaction_compression: 'OFF',
  };
  const wrong = Object.entries(wanted).filter(
    ([name, value]) => (settings[name] ?? value).replace('_NODUP', '') !== value,
  );
  const dropsRelayed =
    (settings.log_replica_updates ?? settings.log_slave_updates) === 'OFF' &&
    (!server.isMariaDb || (await session.arrays(REPLICATING)).some(([, value]) => value !== '0' && value !== 'OFF'));
  const isLeftOut = status?.ignored.includes(database) || (status?.only.length && !status.only.includes(database));

  refuseLacks(server.product, [
    !isOn && inOptionFile('Turn the binary log on', 'log_bin', 'server_id = 1', 'binlog_format = ROW'),
    isOn &&
      wrong.length > 0 && {
        what: `Have whole rows logged${server.isMariaDb ? ', in the option file too' : ''}. Sessions that are open keep their settings:`,
        fix: wrong.map(([name, value]) => `${set} ${name} = '${value}';`),
      },
    isOn && dropsRelayed && inOptionFile('Have replicated changes logged', 'log_slave_updates = ON'),
    Boolean(isLeftOut) && {
      what: `Have the database "${database}" logged: binlog_do_db or binlog_ignore_db leaves it out.`,
      fix: [],
    },
    privileges.length > 0 && {
      what: 'Let the login read the log:',
      fix: [`GRANT ${privileges.join(', ')} ON *.* TO ${account};`],
    },
  ]);
}
