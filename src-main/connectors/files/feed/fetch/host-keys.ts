import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { homeFolder } from '../../../../platform/home.ts';

function pathOf(server: string): string {
  return join(homeFolder(), 'feeds', 'host-keys', encodeURIComponent(server));
}

/** The fingerprint that `host:port` showed at first use. */
export function pinnedKey(server: string): string | undefined {
  return existsSync(pathOf(server)) ? readFileSync(pathOf(server), 'utf8').trim() : undefined;
}

export function pinKey(server: string, key: string): void {
  mkdirSync(dirname(pathOf(server)), { recursive: true, mode: 0o700 });
  writeFileSync(pathOf(server), `${key}\n`, { mode: 0o600, flush: true });
}
