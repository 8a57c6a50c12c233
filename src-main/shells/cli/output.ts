import { fstatSync, writeFileSync } from 'node:fs';
import { toFailure } from '../../../src-shared/errors.ts';
import { grouped, ITEM_LINE, LIST_ITEM } from '../../../src-shared/wording.ts';
import { addingFlags } from './remedies.ts';

/** Control characters, and those that reorder a line. Names come from other people's databases. */
const unsafe = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Spells out whatever a terminal would act on, as JSON would. */
export function printable(text: string): string {
  return text.replace(unsafe, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A message as lines: its summary, and then the items of its list. Any other line break stays in its line. */
export function messageLines(message: string): string[] {
  const [summary = '', ...items] = message.split(LIST_ITEM);
  const itemLines = (item: string): string[] =>
    item.split(ITEM_LINE).map((line, at) => (at === 0 ? `  - ${line}` : `      ${line}`));
  return [summary, ...items.flatMap(itemLines)];
}

/** A line of progress, or an error, on stderr. */
export function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

let isReserved = false;

/** From now on stdout carries a transfer's rows alone, and results go to stderr. */
export function reserveStandardOutput(): void {
  isReserved = true;
}

/** Output that a full disk cuts short must fail the command. Node's own stream for a file would drop the rest in silence. */
async function write(output: typeof process.stdout | typeof process.stderr, data: string | Buffer): Promise<boolean> {
  try {
    const target = fstatSync(output.fd);
    if (!output.isTTY && (target.isFile() || target.isCharacterDevice())) writeFileSync(output.fd, data);
    else await new Promise((resolve, reject) => output.write(data, (error) => (error ? reject(error) : resolve(true))));
    return true;
  } catch (error) {
    // A reader such as `head` has had enough.
    if (/^(EPIPE|ERR_STREAM_DESTROYED)$/.test((error as NodeJS.ErrnoException).code ?? '')) return false;
    say(`dataportal: The output could not be written in full: ${toFailure(error).message}.`);
    process.exitCode = 1;
    return false;
  }
}

export function printLines(lines: string[]): void {
  void write(isReserved ? process.stderr : process.stdout, lines.map((line) => `${printable(line)}\n`).join(''));
}

export async function printBytes(chunks: AsyncIterable<Buffer>): Promise<void> {
  for await (const chunk of chunks) if (!(await write(process.stdout, chunk))) return;
}

export function printJson(value: unknown): void {
  printLines(JSON.stringify(value, addingFlags, 2).split('\n'));
}

export interface JsonOption {
  json?: boolean;
}

/** A command's result on stdout: under `--json` the data, with `"success": true` unless it says otherwise. */
export function report({ json }: JsonOption, data: object, lines: string[]): void {
  if (json) printJson({ success: true, ...data });
  else printLines(lines);
}

/** Lines of aligned columns. Numbers get separators, and their columns are aligned to the right. */
export function columns(rows: (string | number)[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? grouped(cell) : printable(cell))));
  const layout = (rows[0] ?? []).map((_, column) => ({
    width: cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
    right: rows.some((row) => typeof row[column] === 'number'),
  }));
  return cells.map((row) =>
    layout
      .map(({ width, right }, column) => (row[column] ?? '')[right ? 'padStart' : 'padEnd'](width))
      .join('  ')
      .trimEnd(),
  );
}

/** Rows under their headings, or the sentence `none` if there are no rows. */
export function listing(headings: string[], rows: (string | number)[][], none: string): string[] {
  return rows.length > 0 ? columns([headings, ...rows]) : [none];
}

/** The Swedish form is ISO 8601's. Default: in this machine's time zone. */
export function localTime(time: string, timeZone?: string): string {
  return new Date(time).toLocaleString('sv-SE', { timeZone });
}
