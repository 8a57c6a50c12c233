import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text } from 'node:stream/consumers';
import type { Reply } from '../../features/listeners/protocol.ts';

/** Longer than any wait that the client asks of the listener. */
const TIMEOUT_MS = 60_000;

export interface Answer extends Reply {
  statusCode?: number;
}

/** One request and its reply. It follows no redirect, so that passwords reach only the server that was named. */
export async function exchange(
  method: string,
  url: URL,
  { ca, body, signal }: { ca?: string | Uint8Array; body?: Record<string, string>; signal?: AbortSignal },
): Promise<Answer> {
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url, {
    method,
    headers: { accept: 'application/json', ...(body && { 'content-type': 'application/json' }) },
    ca: ca && Buffer.from(ca),
    // A kept connection may have been closed by the server, and a POST cannot safely be sent again.
    agent: false,
    timeout: TIMEOUT_MS,
    signal,
  });
  request.on('timeout', () => request.destroy(new Error('it did not answer in time')));
  request.end(body && JSON.stringify(body));
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  const reply = parseReply(await text(response));
  if (!reply) throw new Error(`it answered HTTP ${response.statusCode}, but not as a DataPortal listener does`);
  return { ...reply, statusCode: response.statusCode };
}

function parseReply(body: string): Reply | undefined {
  try {
    const reply = JSON.parse(body) as Reply;
    return typeof reply.message === 'string' && Array.isArray(reply.tables) ? reply : undefined;
  } catch {
    return undefined;
  }
}
