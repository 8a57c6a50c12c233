import type { Parameter } from '../../../src-shared/transfer.ts';

function quote(word: string, platform: NodeJS.Platform): string {
  if (/^[\w./:=-]+$/.test(word) && !word.startsWith('=')) return word;
  if (platform !== 'win32') return `'${word.replaceAll("'", String.raw`'\''`)}'`;
  // Double quotes serve both cmd and PowerShell, unless one of them would expand something inside. PowerShell's
  // single quotes expand nothing, and it takes the typographic ones for quotes too.
  return /["“”„%!$`]|\\$/.test(word) ? `'${word.replace(/['‘’‚‛]/g, '$&$&')}'` : `"${word}"`;
}

export function quoteWords(words: string[], platform: NodeJS.Platform): string {
  return words.map((word) => quote(word, platform)).join(' ');
}

/** The command that runs a definition, with each parameter at its default or left to be filled in. */
export function runCommand(name: string, parameters: Parameter[], platform: NodeJS.Platform): string {
  const options = parameters.flatMap((parameter) => ['--param', `${parameter.name}=${parameter.default ?? ''}`]);
  const words = name.startsWith('-') ? [...options, '--', name] : [name, ...options];
  return quoteWords(['dataportal', 'run', ...words], platform);
}
