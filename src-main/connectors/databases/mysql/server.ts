import { fingerprintOf } from '../../kit/sql/staging.ts';
import { hasSoundBulk } from './bulk.ts';
import type { MySession } from './session.ts';

/** What the connector needs to know of a server. */
export interface Server {
  product: string;
  isMariaDb: boolean;
  caseSensitiveTables: boolean;
  takesFiles: boolean;
  loadsInBulk: boolean;
  /** A LOAD DATA into a table with a counter keeps other loads out. */
  locksCounters: boolean;
  pageBytes: number;
  packetBytes: number;
  /** It refuses a table without a primary key, or gives it one. */
  wantsKeys: boolean;
  hasVectors: boolean;
  fingerprint: string;
}

export async function readServer(session: MySession, database: string): Promise<Server> {
  type Fact = 'version' | 'folding' | 'files' | 'packet' | 'keyed' | 'logs' | 'page' | 'counting' | 'identity';
  const [row] = await session.rows<Record<Fact, string>>(`
    SELECT @@version AS version, @@lower_case_table_names AS folding, @@local_infile AS files, @@max_allowed_packet AS packet,
      0 /*M! + @@innodb_force_primary_key */ /*!80013 + @@sql_require_primary_key */ /*!80030 + @@sql_generate_invisible_primary_key */ AS keyed,
      @@log_bin AS logs, @@innodb_page_size AS page, @@innodb_autoinc_lock_mode AS counting, concat_ws(' ', @@hostname, @@port, @@datadir, @@server_id) AS identity`);
  const { version = '', folding, files, packet, keyed, logs, page, counting, identity } = row ?? {};
  const [release = ''] = version.split('-');
  const [major = 0, minor = 0] = version.split('.').map(Number);
  const isMariaDb = version.includes('MariaDB');
  const caseSensitiveTables = Number(folding) === 0;
  return {
    product: `${isMariaDb ? 'MariaDB' : 'MySQL'} ${release}`,
    isMariaDb,
    caseSensitiveTables,
    takesFiles: Number(files) === 1,
    // A replica would repeat the load in the same way, and may be older.
    loadsInBulk: isMariaDb && Number(files) === 1 && Number(logs) === 0 && hasSoundBulk(release),
    locksCounters: Number(counting) < 2,
    pageBytes: Number(page),
    packetBytes: Number(packet),
    wantsKeys: Number(keyed) > 0,
    hasVectors: isMariaDb ? major * 100 + minor >= 1107 : major >= 9,
    fingerprint: fingerprintOf(identity, caseSensitiveTables ? database : database.toLowerCase()),
  };
}
