import { z } from 'zod';
import { nameSchema } from './names.ts';
import { isLoopback, type ServerView } from './server.ts';

export const DEFAULT_TIMEOUT_SECONDS = 3600;
export const MAX_TIMEOUT_SECONDS = 7 * 86_400;

const TIMEOUT_RANGE = 'A timeout is a whole number of seconds, up to a week, or 0 for none';

/** A source in an agent's file that the hub may ask for. */
const agentSourceSchema = z.strictObject({
  /** Its `DataSourceName`, in any letter case. */
  name: nameSchema,
  /** How long a job may wait for an agent, and then how long it may take. 0 for no limit. */
  timeoutSeconds: z
    .int(TIMEOUT_RANGE)
    .min(0, TIMEOUT_RANGE)
    .max(MAX_TIMEOUT_SECONDS, TIMEOUT_RANGE)
    .default(DEFAULT_TIMEOUT_SECONDS),
  /** A login that is held on the hub, and replaces the one in the connection string. */
  user: z.string().max(1024).default(''),
  /** Left out, the stored one stays as long as the user does. Empty for none. */
  password: z.string().max(1024).optional(),
});
export type AgentSource = z.output<typeof agentSourceSchema>;

const claim = z.string().trim().min(1).max(500);

export const agentSchema = z.strictObject({
  name: nameSchema,
  /** The names that it has had, by which transfers still reach it. An edit can only take some away. */
  formerNames: z.array(nameSchema).optional(),
  sources: z.array(agentSourceSchema).max(1000).default([]),
  /** Where the hub calls a synchronous agent. Empty for an asynchronous one, which polls. */
  url: z
    .url({ protocol: /^https?$/, error: "An agent's URL starts with https:// or http://" })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), "An agent's URL holds no login")
    .or(z.literal(''))
    .default(''),
  /** Certificates to trust at that URL, instead of the usual authorities. */
  keystoreFile: z.string().default(''),
  /** What its tokens must say. */
  issuer: claim.default('dataportal-agent'),
  audience: claim.default('dataloadhub'),
});
export type AgentEdit = z.input<typeof agentSchema>;

export const healthSchema = z.object({
  /** ISO 8601. */
  at: z.iso.datetime(),
  /** Every source in the agent's file. A problem's words name no server or login. */
  sources: z.array(z.object({ name: z.string().max(200), problem: z.string().max(4000).optional() })).max(1000),
});
export type Health = z.infer<typeof healthSchema>;

/** One running process of an agent. Several form a cluster. */
export interface AgentInstance {
  id: string;
  host: string;
  version: string;
  online: boolean;
  /** ISO 8601. */
  lastSeen: string;
  health?: Health;
}

/** An agent without its key and passwords. */
export interface AgentView extends Omit<z.output<typeof agentSchema>, 'sources'> {
  /** A GUID, which is the `ClientId` in its file. */
  code: string;
  revoked: boolean;
  sources: (Omit<AgentSource, 'password'> & { hasPassword: boolean })[];
  instances: AgentInstance[];
}

/** Shown once: the hub never gives the key again. */
export interface AgentKey {
  code: string;
  key: string;
  /** The text of an appsettings.json. */
  config: string;
  /** The file leads to a Portal that is off, or that only this machine can reach. */
  isLocal: boolean;
}

/** Which of the Portal's servers agents dial. They refuse plain HTTP off loopback, so that serves only one on this machine. */
export function hubProtocol({ http, https }: Record<'http' | 'https', ServerView>): 'http' | 'https' {
  return http.on && !https.on && isLoopback(http.address) ? 'http' : 'https';
}

/** One word for how an agent stands. */
export function agentState({ revoked, instances }: AgentView): 'revoked' | 'offline' | 'unhealthy' | 'online' {
  const online = instances.filter((instance) => instance.online);
  if (revoked) return 'revoked';
  if (online.length === 0) return 'offline';
  return online.some(({ health }) => health?.sources.some(({ problem }) => problem)) ? 'unhealthy' : 'online';
}

/** An agent as it is stored, ready to be changed and saved. Its passwords stay. */
export function toEdit({ code, revoked, instances, sources, ...rest }: AgentView): z.output<typeof agentSchema> {
  return { ...rest, sources: sources.map(({ hasPassword, ...source }) => source) };
}
