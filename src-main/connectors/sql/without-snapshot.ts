/** What sources share for tables that their server keeps no snapshot of. It imports no driver. */
import { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { nameList } from '../../engine/wording.ts';
import { field } from '../server-fields.ts';

const choices = z.enum(['check', 'lock', 'read']);
export type WithoutSnapshot = z.infer<typeof choices>;

/** `which` names the tables that the setting is for. */
export function withoutSnapshotField(which: string): z.ZodOptional<typeof choices> {
  return field(choices.optional(), {
    label: 'Without a Snapshot',
    help: `For ${which}. "check", the default, stops the run if they change while they are read. "lock" holds writers off until the run ends. "read" takes the rows as they come, even if they do not match each other.`,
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
