import type { Endpoint } from '../../../../src-shared/endpoint.ts';

export const DEFAULT_PORT = 1521;

/** What a connection string's Data Source says: `host:port/service`, or a `(DESCRIPTION=…)`. */
export function dataSource(text: string): Endpoint['settings'] {
  const part = (name: string): string | undefined =>
    new RegExp(`\\(\\s*${name}\\s*=\\s*([^()\\s]+)`, 'i').exec(text)?.[1];
  const [, protocol = part('PROTOCOL'), address = text, service = part('SERVICE_NAME') ?? part('SID')] =
    /^(?:(?:(tcps?):)?\/\/)?([^/()]+)(?:\/([^:/?]*).*)?$/i.exec(text) ?? [];
  return {
    host: part('HOST') ? `${part('HOST')}:${part('PORT') ?? DEFAULT_PORT}` : address,
    ...(service && { initialDatabase: service }),
    ...(part('SID') && !part('SERVICE_NAME') && { connectBy: 'sid' }),
    ...(protocol?.toLowerCase() === 'tcps' && { tls: 'verify' }),
  };
}
