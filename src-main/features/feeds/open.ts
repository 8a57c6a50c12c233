import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Discovery, FeedColumn, Fitting } from '../../../src-shared/feeds.ts';
import { findConnector, resolveEndpoint } from '../../connectors/endpoints.ts';
import { type FeedSettings, resolved } from '../../connectors/files/feed/fields.ts';
import type { FeedConnector } from '../../connectors/files/feed/index.ts';
import type { Feed } from '../../connectors/files/feed/intake.ts';

export function feedSettings(from: Endpoint): FeedSettings {
  if (!findConnector(from.connector).feed) {
    throw new DataPortalError(
      'usage',
      'The source is no feed. A feed starts with feed://, feed+https://, s3:// or sftp://.',
    );
  }
  return resolved(resolveEndpoint(from).settings as FeedSettings);
}

async function withFeed<T>(from: Endpoint, signal: AbortSignal, look: (feed: Feed) => Promise<T>): Promise<T> {
  const settings = feedSettings(from);
  const remote = await (resolveEndpoint(from).connector as FeedConnector).openRemote?.(settings, signal);
  try {
    return await look({ settings, remote, signal, log: () => undefined });
  } finally {
    await remote?.close();
  }
}

export function discoverSchema(from: Endpoint, signal: AbortSignal): Promise<Discovery> {
  return withFeed(from, signal, async (feed) =>
    (await import('../../connectors/files/feed/inspect.ts')).discoverFeed(feed),
  );
}

/** Tries columns on a feed's newest files. */
export function trySchema(from: Endpoint, columns: FeedColumn[], signal: AbortSignal): Promise<Fitting> {
  return withFeed(from, signal, async (feed) =>
    (await import('../../connectors/files/feed/inspect.ts')).checkFeed(feed, columns),
  );
}
