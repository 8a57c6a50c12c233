/**
 * The only file that reaches into pg-logical-replication's private parts, which is why its version is pinned. Its
 * entry loads plugins for other formats too, and its service would log in by itself and confirm changes that are not applied.
 */
import type { Pgoutput } from 'pg-logical-replication';
import { PgoutputParser } from 'pg-logical-replication/dist/output-plugins/pgoutput/pgoutput-parser.js';

/** A parser for one stream's messages. It remembers the relations that they describe. */
export function messageParser(): (message: Buffer) => Pgoutput.Message {
  const parser = new PgoutputParser();
  return (message) => parser.parse(message);
}
