import { describeObjects } from '../../../src-shared/database-objects.ts';
import { type Permissions, unpermitted } from '../../../src-shared/effects.ts';
import type { Note, PlanReport, VerifyResult } from '../../../src-shared/report.ts';
import type { RecordedResult } from '../../../src-shared/runs.ts';
import { counted, nameList } from '../../../src-shared/wording.ts';
import { describeSuccess } from '../../features/runs/ending.ts';
import { effectLines } from './effects.ts';
import { columns } from './output.ts';
import { withFlags } from './remedies.ts';

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const route = (source: string, destination: string): string =>
  source === destination ? source : `${source} → ${destination}`;

function noteLines(notes: Note[]): string[] {
  return notes.length > 0 ? ['', 'Notes:', ...notes.map((note) => `  - ${withFlags(note)}`), ''] : [];
}

export function droppedLines(dropped: string[]): string[] {
  return dropped.length > 0 ? [`Removed from the workspace: ${nameList(dropped)}.`] : [];
}

/** What a run did to each table, what it destroyed, and its notes. */
export function detailLines({ tables, objects, effects, notes }: RecordedResult): string[] {
  const rows = tables.map(
    ({ source, destination, mode, rows, unchanged, inserted = '', updated = '', deleted = '' }) => [
      route(source, destination),
      unchanged ? 'unchanged' : mode,
      rows,
      inserted,
      updated,
      deleted,
    ],
  );
  const destroyed = effectLines('Overwritten or removed:', effects);
  return [
    ...(rows.length > 0 ? columns([['TABLE', 'MODE', 'ROWS', 'INSERTED', 'UPDATED', 'DELETED'], ...rows]) : []),
    ...(objects ? ['', describeObjects(objects)] : []),
    ...(destroyed.length > 0 ? ['', ...destroyed] : []),
    ...noteLines(notes),
  ];
}

export function resultLines(result: RecordedResult): string[] {
  return [...detailLines(result), `Copied ${describeSuccess(result)}`];
}

export function planLines(plan: PlanReport, granted: Permissions): string[] {
  const { createsDatabase, tables, objects, effects, notes } = plan;
  const lines = createsDatabase ? ['The destination database will be created.', ''] : [];
  for (const table of tables) {
    const size = table.estimatedRows === undefined ? '' : `, about ${counted(Math.round(table.estimatedRows), 'row')}`;
    const types = table.columns.map((each) => [
      route(each.source, each.destination),
      each.sourceType,
      '→',
      each.destinationType,
    ]);
    lines.push(`${route(table.source, table.destination)}: ${table.action} (${table.mode}${size})`);
    lines.push(...indented(columns(types)), '');
  }
  if (objects) lines.push(...objects.map(({ label, action }) => `${label}: ${action}`), '');
  const refused = unpermitted(effects, granted);
  lines.push(...effectLines('A run would overwrite or remove:', effects, refused));
  if (refused.length > 0) lines.push('Without those options, a run stops before any change.');
  return [...lines, ...noteLines(notes), 'This was a dry run: nothing was changed.'];
}

export function verificationLines({ same, tables }: VerifyResult): string[] {
  const different = tables.filter(({ differences }) => differences.length > 0);
  const rows = tables.map((table) => [
    route(table.source, table.destination),
    table.sourceRows,
    table.destinationRows,
    table.differences.length > 0 ? 'differs' : 'same',
  ]);
  return [
    ...columns([['TABLE', 'SOURCE ROWS', 'DESTINATION ROWS', 'CONTENT'], ...rows]),
    ...different.flatMap(({ source, differences }) => ['', `${source}:`, ...indented(differences)]),
    '',
    same
      ? `No differences in ${counted(tables.length, 'table')}.`
      : `Differences in ${different.length} of ${counted(tables.length, 'table')}.`,
  ];
}
