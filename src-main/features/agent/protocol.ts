/** What an agent and its hub say to each other. docs/portal-protocol.md describes it. Rows travel as a Portal's do. */
import { z } from 'zod';
import { healthSchema } from '../../../src-shared/agents.ts';
import { callSchema, PROTOCOL_VERSION } from '../../connectors/web/portal/protocol.ts';

export const HUB_PATH = '/dataloadhub';
export const HUB_VERSION_PATH = `/v${PROTOCOL_VERSION}`;

/** Below the minute after which proxies commonly cut a silent request. */
export const LONG_POLL_SECONDS = 20;
export const MAX_POLL_INTERVAL_SECONDS = 3600;
/** A reply is uploaded in pieces, so that no proxy must stream a request. This is nginx's default limit on one. */
export const PIECE_BYTES = 1024 * 1024;

export const publicKeySchema = z.object({
  kty: z.literal('EC'),
  crv: z.literal('P-256'),
  x: z.base64url().length(43),
  y: z.base64url().length(43),
});
export type PublicKey = z.infer<typeof publicKeySchema>;

/** Registers an instance, or shows that it still runs. Its id is its public key's thumbprint. */
export const pollSchema = z.object({
  publicKey: publicKeySchema,
  host: z.string().max(255),
  version: z.string().max(50),
  health: healthSchema.optional(),
  /** Whether it wants to hear of a job, and how long the hub may wait for one. */
  wantsJob: z.boolean(),
  waitSeconds: z.number().min(0).max(LONG_POLL_SECONDS),
  /** How long after the answer it polls again. */
  pauseSeconds: z.number().min(0).max(MAX_POLL_INTERVAL_SECONDS),
});
export type Poll = z.infer<typeof pollSchema>;
export const pollAnswerSchema = z.object({ version: z.string(), job: z.uuid().optional() });

export const instanceSchema = z.object({ instance: z.base64url().length(43) });

/** A source as the hub lists it. */
const listedSchema = z.object({ name: z.string(), user: z.string(), password: z.string().optional() });
export type Listed = z.infer<typeof listedSchema>;
export const listedSourcesSchema = z.array(listedSchema);

/** The orders of a job, each encrypted to the instance that took it. The first names the source. */
export const firstOrderSchema = z.object({ source: listedSchema });
export const orderSchema = z.object({ reply: z.int().positive(), call: callSchema });
/** The number of the reply that answers the first order, and lasts as long as the job. */
export const STATUS_REPLY = 0;

/** `full`: ask again, with an empty piece. `stopped`: nobody reads this reply any longer. */
export const pieceAnswerSchema = z.object({ state: z.enum(['ready', 'full', 'stopped']) });
export type PieceAnswer = z.infer<typeof pieceAnswerSchema>;
