import type { Capabilities } from '../../../engine/destination.ts';
import { withRenamedColumns } from '../../kit/sql/renamed-columns.ts';
import { dialect } from './dialect.ts';
import { NAME_LIMIT, mendName } from './dialect.ts';
import { fitTables } from './fit.ts';
import { limitOf } from './limits.ts';
import type { Server } from './server.ts';
import { MOST_DIGITS, logicalType, typeFor } from './types.ts';

export function capabilitiesOf(server: Server, collations: Set<string>): Capabilities {
  return {
    names: {
      ...NAME_LIMIT,
      caseSensitiveTables: server.caseSensitiveTables,
      caseSensitiveColumns: false,
      indexScope: 'table',
      foreignKeyScope: 'schema',
      mend: mendName,
      reservedColumns: ['FTS_DOC_ID'],
    },
    values: {
      nulInText: true,
      nonFiniteNumbers: false,
      farDates: false,
      limitOf: (to, from) => limitOf(to, from, server.isMariaDb),
    },
    decimalDigits: MOST_DIGITS,
    respelling: { columns: (table, renamed) => withRenamedColumns(table, renamed, dialect, false) },
    measuresKeys: true,
    isOwnColumn: ({ name, counter }) => server.wantsKeys && counter !== undefined && name.startsWith('my_row_id'),
    typeFor,
    logicalType,
    fit: (tables, facts) => fitTables(tables, { ...facts, ...server, collations }),
  };
}
