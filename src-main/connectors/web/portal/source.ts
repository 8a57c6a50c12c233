import { isLocal } from '../../../../src-shared/server.ts';
import type { Source } from '../../../engine/source.ts';
import { formatBasicAuth } from '../../../platform/http/login.ts';
import type { PortalAddress, Settings } from './index.ts';
import { Link, trusting } from './link.ts';
import { PORTAL_PATH } from './protocol.ts';
import { openSession } from './session.ts';

export async function reach(address: PortalAddress): Promise<{ link: Link; far: boolean }> {
  const { protocol, host, keystoreFile, keystorePassword } = address;
  const base = `${protocol}://${host}`;
  const far = !isLocal(new URL(base));
  const tls = protocol === 'https' ? await trusting(keystoreFile, keystorePassword) : undefined;
  return { link: new Link({ name: `the Portal at ${host}`, base, tls }), far };
}

export async function openSource(settings: Settings, signal: AbortSignal): Promise<Source> {
  const { dataSource, user, password = '' } = settings;
  const { link, far } = await reach(settings);
  const headers = user === undefined ? undefined : { authorization: formatBasicAuth({ user, password }) };
  return openSession(link, { path: `${PORTAL_PATH}/sessions`, body: { dataSource, compress: far }, headers }, signal);
}
