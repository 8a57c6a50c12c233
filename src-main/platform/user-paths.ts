import { homedir } from 'node:os';

export const AT_HOME = /^~(?=[/\\])/;

/** A path that is typed into the window, or quoted, has passed no shell that would read its `~`. */
export function expandHome(path: string): string {
  return path.replace(AT_HOME, () => homedir());
}
