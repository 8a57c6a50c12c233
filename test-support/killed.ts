import { builtFile } from '../src-main/platform/built.ts';
import { nodeFlags, startProgram } from './programs.ts';

const PROGRAM = `
  const [library, options, point] = process.argv.slice(1);
  const onProgress = (event) => new RegExp(point).test(JSON.stringify(event)) && process.kill(process.pid, 'SIGKILL');
  await (await import(library)).transfer({ ...JSON.parse(options), onProgress });`;

/** Runs the library's `transfer` in a process that kills itself at the first event whose JSON matches. */
export function transferUntil(options: object, point = /^$/) {
  const args = [builtFile('library.js'), JSON.stringify(options), point.source];
  return startProgram(process.execPath, [...nodeFlags(), '--input-type=module', '-e', PROGRAM, ...args]);
}
