/** OpenSSH's files of known hosts: https://man.openbsd.org/sshd#SSH_KNOWN_HOSTS_FILE_FORMAT */
import { createHash, createHmac } from 'node:crypto';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { matchesWildcard } from '../../../../src-shared/wildcards.ts';
import { SSH_PORT } from '../reaching/fields.ts';
import { linesOfFile } from '../reaching/own-files.ts';

export interface KnownKey {
  type: string;
  fingerprint: string;
  isRevoked: boolean;
}

/** As `ssh-keygen -l` prints it. */
export function fingerprint(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=$/, '')}`;
}

function matches(patterns: string, name: string): boolean {
  const [, salt, hash] = /^\|1\|([^|]+)\|(.+)$/.exec(patterns) ?? [];
  if (salt) return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  const fitting = patterns.split(',').filter((each) => matchesWildcard(each.replace(/^!/, '').toLowerCase(), name));
  return fitting.length > 0 && !fitting.some((each) => each.startsWith('!'));
}

/** The keys that the user's and the machine's files list for a server. */
export function knownKeys({ host, port }: { host: string; port: number }): KnownKey[] {
  const name = (port === SSH_PORT ? host : `[${host}]:${port}`).toLowerCase();
  return [join(homedir(), '.ssh', 'known_hosts'), '/etc/ssh/ssh_known_hosts'].flatMap(linesOfFile).flatMap((line) => {
    const [, marker, patterns, type = '', key = ''] = /^\s*(@revoked\s+)?([^\s#@]\S*)\s+(\S+)\s+(\S+)/.exec(line) ?? [];
    if (patterns === undefined || !matches(patterns, name)) return [];
    return { type, fingerprint: fingerprint(Buffer.from(key, 'base64')), isRevoked: marker !== undefined };
  });
}
