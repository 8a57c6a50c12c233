import { describeEffect } from '../../src-shared/effects.ts';
import type { Note, PlanReport, TransferResult, VerifyResult } from '../../src-shared/report.ts';
import { counted, nameList } from '../engine/wording.ts';
import { describeSuccess } from '../runs/ending.ts';
import { columns } from './output.ts';

const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const route = (source: string, destination: string): string =>
  source === destination ? source : `${source} → ${destination}`;

export function noteLines(notes: Note[]): string[] {
  return notes.length > 0 ? ['', 'Notes:', ...notes.map(({ message }) => `  - ${message}`), ''] : [];
}

export function droppedLines(dropped: string[]): string[] {
  return dropped.length > 0 ? [`Removed from the workspace: ${nameList(dropped)}.`] : [];
}

export function resultLines(result: TransferResult): string[] {
  const { tables, dropped, notes } = result;
  const rows = tables.map(({ source, destination, mode, rows, unchanged }) => [
    route(source, destination),
    unchanged ? 'unchanged' : mode,
    rows,
  ]);
  return [
    ...(rows.length > 0 ? columns([['TABLE', 'MODE', 'ROWS'], ...rows]) : []),
    ...(dropped.length > 0 ? [`Removed ${nameList(dropped)}.`] : []),
    ...noteLines(notes),
    `Copied ${describeSuccess(result)}`,
  ];
}

export function planLines(plan: PlanReport): string[] {
  const { createsDatabase, tables, effects, notes } = plan;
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
  lines.push(...effects.map(describeEffect));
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
