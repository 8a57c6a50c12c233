import { describeObjects } from '../../../src-shared/database-objects.ts';
import { type Permissions, unpermitted } from '../../../src-shared/effects.ts';
import { describeTranslated } from '../../../src-shared/left-out.ts';
import { groupNotes } from '../../../src-shared/note-groups.ts';
import { megabytes } from '../../../src-shared/log.ts';
import type { Note, PlanReport, VerifyResult } from '../../../src-shared/report.ts';
import type { RecordedResult } from '../../../src-shared/runs.ts';
import { counted, nameList, shortened } from '../../../src-shared/wording.ts';
import { describeSuccess } from '../../features/runs/ending.ts';
import { effectLines } from './effects.ts';
import { columns } from './output.ts';
import { withFlags } from './remedies.ts';

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const route = (source: string, destination: string): string =>
  source === destination ? source : `${source} → ${destination}`;

/** A longer list of tables would push all else off the screen. */
const MOST_TABLES = 50;
const LARGEST_TABLES = 20;

function noteLines(notes: Note[]): string[] {
  const sections = groupNotes(notes);
  const lines = sections.flatMap(({ title, groups }) => [
    '',
    `${title}:`,
    ...groups.map(({ summary }) => `  - ${withFlags(summary)}`),
  ]);
  if (sections.some(({ groups }) => groups.some(({ allItems }) => allItems))) lines.push('', '--json lists every one.');
  return lines.length > 0 ? [...lines, ''] : [];
}

function tableLines(tables: RecordedResult['tables']): string[] {
  const shown =
    tables.length > MOST_TABLES ? tables.toSorted((a, b) => b.rows - a.rows).slice(0, LARGEST_TABLES) : tables;
  const rows = shown.map(
    ({ source, destination, mode, rows, unchanged, created, inserted = '', updated = '', deleted = '' }) => [
      route(source, destination),
      unchanged ? 'unchanged' : created ? `${mode} (created)` : mode,
      rows,
      inserted,
      updated,
      deleted,
    ],
  );
  const rest = tables.length - shown.length;
  return [
    ...(rows.length > 0 ? columns([['TABLE', 'MODE', 'ROWS', 'INSERTED', 'UPDATED', 'DELETED'], ...rows]) : []),
    ...(rest > 0 ? [`… and ${counted(rest, 'smaller table')}, which --json lists.`] : []),
  ];
}

/** What becomes of each of the source's types, with the number of such columns. */
function typeLines(tables: PlanReport['tables']): string[] {
  const counts = new Map<string, [string, '→', string, number]>();
  for (const { sourceType, destinationType } of tables.flatMap((table) => table.columns)) {
    const key = JSON.stringify([sourceType, destinationType]);
    counts.set(key, [shortened(sourceType, 40), '→', shortened(destinationType, 40), (counts.get(key)?.[3] ?? 0) + 1]);
  }
  const rows = [...counts.values()].sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  return ['', 'Columns by type (--json or --table shows each column):', ...indented(columns(rows)), ''];
}

export function droppedLines(dropped: string[]): string[] {
  return dropped.length > 0 ? [`Removed from the workspace: ${nameList(dropped)}.`] : [];
}

/** What a run did to each table, what it destroyed, and its notes. */
export function detailLines({ tables, objects, translated, leftOut, effects, notes }: RecordedResult): string[] {
  const destroyed = effectLines('Overwritten or removed:', effects, [], () => true);
  return [
    ...tableLines(tables),
    ...(objects ? ['', describeObjects(objects)] : []),
    ...(translated ? [...(objects ? [] : ['']), describeTranslated(translated)] : []),
    ...(destroyed.length > 0 ? ['', ...destroyed] : []),
    ...noteLines(notes),
    ...(leftOut ? ["--save-left-out writes the source's SQL of what is not carried to a file."] : []),
  ];
}

export function resultLines(result: RecordedResult): string[] {
  const held =
    result.heldBytes === undefined
      ? []
      : [`The source's replication slot holds ${megabytes(result.heldBytes)} of log.`];
  return [...detailLines(result), ...held, `Copied ${describeSuccess(result)}`];
}

export function planLines(plan: PlanReport, granted: Permissions): string[] {
  const { createsDatabase, tables, objects, effects, notes, suggestions = [] } = plan;
  const isLong = tables.length > MOST_TABLES;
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
    if (table.filter) lines.push(`  Filter: ${table.filter}`);
    if (table.range) lines.push(`  Range: ${table.range}`);
    if (!isLong) lines.push(...indented(columns(types)), '');
  }
  if (isLong) lines.push(...typeLines(tables));
  if (objects && objects.length > MOST_TABLES) lines.push(describeObjects(objects, true), '');
  else if (objects) lines.push(...objects.map(({ label, action }) => `${label}: ${action}`), '');
  const refused = unpermitted(effects, granted);
  lines.push(...effectLines('A run would overwrite or remove:', effects, refused));
  if (refused.length > 0) lines.push('Without those options, a run stops before any change.');
  const casts = suggestions.map((suggestion) => `  - ${withFlags(suggestion)}`);
  if (casts.length > 0) casts.unshift('Casts that the data would bear:');
  return [...lines, ...noteLines(notes), ...casts, 'This was a dry run: nothing was changed.'];
}

export function verificationLines({ same, tables }: VerifyResult): string[] {
  const different = tables.filter(({ differences }) => differences.length > 0);
  const rows = tables.map((table) => [
    route(table.source, table.destination),
    table.sourceRows,
    table.destinationRows,
    table.differences.length > 0 ? 'differs' : 'same',
    ...(same ? [] : [table.missing, table.extra, table.changed]),
  ]);
  return [
    ...columns([
      ['TABLE', 'SOURCE ROWS', 'DESTINATION ROWS', 'CONTENT', ...(same ? [] : ['MISSING', 'EXTRA', 'CHANGED'])],
      ...rows,
    ]),
    ...different.flatMap(({ source, differences }) => ['', `${source}:`, ...indented(differences)]),
    '',
    same
      ? `No differences in ${counted(tables.length, 'table')}.`
      : `Differences in ${different.length} of ${counted(tables.length, 'table')}.`,
  ];
}
