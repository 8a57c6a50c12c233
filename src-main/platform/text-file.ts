import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { DataPortalError, toFailure } from '../../src-shared/errors.ts';

/** A file of settings: UTF-8, or what its byte order mark says, since PowerShell redirects into UTF-16. `-` is standard input. */
export function readTextFile(file: string): string {
  let text: string;
  try {
    text = legacyHookDecode(readFileSync(file === '-' ? 0 : file));
  } catch (cause) {
    throw new DataPortalError('usage', `The file cannot be read: ${toFailure(cause).message}.`, { cause });
  }
  if (text.includes('\ufffd')) throw new DataPortalError('usage', `${file} is not Unicode text. Save it as UTF-8.`);
  return text;
}
