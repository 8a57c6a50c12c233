/** What sources share for tables that their server keeps no snapshot of. It imports no driver. */
import { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { field } from '../server-fields.ts';

export type WithoutSnapshot = 'check' | 'lock' | 'read';

const meanings: Record<WithoutSnapshot, string> = {
  check: '"check", the default, stops the run if rows change while they are read.',
  lock: '"lock" holds writers off during the run.',
  read: '"read" takes the rows as they come, even if they do not match each other.',
};

/** `which` says what the setting is for. */
export function withoutSnapshotField(
  which: string,
  offered: WithoutSnapshot[] = ['check', 'lock', 'read'],
): z.ZodOptional<z.ZodEnum<Record<WithoutSnapshot, WithoutSnapshot>>> {
  return field(z.enum(offered).optional(), {
    label: 'Without a Snapshot',
    help: `For ${which}. ${offered.map((choice) => meanings[choice]).join(' ')}`,
    advanced: true,
    harmless: true,
    role: 'source',
  });
}

export const LOCK_ADVICE = "hold writers off during the run (the source's setting withoutSnapshot=lock)";

/** `reason` says why there is no snapshot, and `remedies` are those besides accepting the rows as they come. */
export function changedWhileRead(tables: string[], reason: string, remedies: string[]): DataPortalError {
  const ways = ['Run again when nothing writes', ...remedies].join(', ');
  const message = `${nameList(tables)} changed during the read, and ${reason}, so nothing was changed. ${ways}, or accept rows that may not match each other (withoutSnapshot=read).`;
  return new DataPortalError('failed', message, { tables });
}

export function readAsItCame(reason: string): Note {
  const message = `The read was not one consistent view, since ${reason}: rows that changed meanwhile may not match each other.`;
  return { kind: 'caution', message };
}
