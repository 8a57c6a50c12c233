import { isAscii, isUtf8 } from 'node:buffer';
import { shown } from '../../engine/wording.ts';
import type { PinnedFile } from '../tabular/files.ts';
import { badFile } from '../tabular/grid.ts';
import { unzipped } from './text.ts';

/** What Windows and spreadsheets save. */
const USUAL_ENCODINGS = [
  ...['utf-8', 'utf-8-sig', 'utf-16', 'utf-16-le', 'utf-16-be', 'utf-32', 'cp1252', 'cp1250', 'cp1254', 'cp1257'],
  ...['mac-roman', 'cp850', 'cp932', 'gb18030', 'cp949', 'big5hkscs'],
];
/** Their words have no ASCII letters. The detector does not mind that, and would read "crème" as "crиme". */
const OTHER_ALPHABETS = ['cp1251', 'cp1253', 'cp1255', 'cp1256', 'cp874'];
/** As Latin-1: a letter of some code page. Windows's €, £, °, quotes, dashes and no-break space tell nothing. */
const LETTER = /(?![\x85\x91-\x97\x99\xa0\xa3\xa9\xab\xae\xb0\xb5\xbb])[\x81-\xff]|\xa3[A-Za-z]/;
/** A bar can also be the second byte of a Japanese or Chinese character. */
const CELL_END = /[\t\r\n",;]|(?<![\x81-\xff])\|/;
/** The detector looks no further. */
const SAMPLE_BYTES = 200_000;
const STEP_BYTES = 1024;
/** Far more files have this than any other code page, so it may score a little below the best. */
const WESTERN = { encoding: 'Windows-1252', bonus: 1.2 };

/** The file from where it is first more than ASCII, which says nothing about its encoding. Empty if it never is. */
async function sampleOf(file: PinnedFile, signal: AbortSignal): Promise<Buffer> {
  const isPlain = (bytes: Buffer): boolean => bytes.length > 0 && isAscii(bytes) && !bytes.includes(0);
  let sample = Buffer.alloc(0);
  for await (const chunk of unzipped(file, signal)) {
    sample = Buffer.concat([sample, chunk]);
    while (isPlain(sample.subarray(0, STEP_BYTES))) sample = sample.subarray(STEP_BYTES);
    if (sample.length >= SAMPLE_BYTES) break;
  }
  return sample;
}

/** The detector's choice, if it is clear. The fewer letters there are to go by, the further it must lead. */
async function detect(bytes: Buffer, name: string): Promise<string> {
  const [{ detectAll }, { default: iconv }] = await Promise.all([import('jschardet'), import('iconv-lite')]);
  const detectEncodings = USUAL_ENCODINGS.concat(
    /[\x80-\xff]{2}/.test(bytes.toString('latin1')) ? OTHER_ALPHABETS : [],
  );
  const guesses = detectAll(bytes, { detectEncodings, minimumThreshold: 0 }).flatMap(({ encoding, confidence }) =>
    encoding ? { encoding, confidence, text: iconv.decode(bytes, encoding) } : [],
  );
  const [best] = guesses;
  if (!best) throw badFile(`${name} is not text, or its encoding must be given.`);
  if (/^utf/i.test(best.encoding)) return best.encoding;
  const western = iconv.decode(bytes, WESTERN.encoding);
  if (guesses.some(({ text, confidence }) => text === western && confidence * WESTERN.bonus >= best.confidence))
    return WESTERN.encoding;
  const rival = guesses.find(({ text }) => text !== best.text);
  const lead = 1.5 + 2 / bytes.filter((byte) => byte > 127).length;
  if (!rival || best.confidence >= rival.confidence * lead) return best.encoding;

  const choices = [best, western === best.text ? rival : { ...WESTERN, text: western }];
  const [ours = [], theirs = []] = choices.map(({ text }) => text.split('\n'));
  const at = ours.findIndex((cell, index) => cell !== theirs[index]);
  const readings = [ours, theirs].map((cells, index) => `${shown(cells[at] ?? '')} in ${choices[index]?.encoding}`);
  throw badFile(
    `${name} is not UTF-8, and its letters do not show its encoding: it says ${readings.join(', or ')}. ` +
      'Give the right one in the setting encoding, or save the file as UTF-8.',
  );
}

export async function findEncoding(file: PinnedFile, signal: AbortSignal): Promise<string> {
  const sample = await sampleOf(file, signal);
  // UTF-16 and UTF-32 show in where their zero bytes are.
  if (sample.includes(0)) return detect(sample, file.name);
  const cells = [...new Set(sample.toString('latin1').split(CELL_END))].filter((cell) => /[\x80-\xff]/.test(cell));
  // A file that is mostly UTF-8 is read as that, so that its other lines are refused.
  if (cells.filter((cell) => isUtf8(Buffer.from(cell, 'latin1'))).length * 2 >= cells.length) return 'utf-8';
  // Among all the plain cells, the detector would take any text for Western.
  const telling = cells.filter((cell) => LETTER.test(cell));
  return telling.length > 0 ? detect(Buffer.from(`${telling.join('\n')}\n`, 'latin1'), file.name) : WESTERN.encoding;
}
