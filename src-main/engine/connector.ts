import type { z } from 'zod';
import type { ConnectorInfo, Endpoint, Role } from '../../src-shared/endpoint.ts';
import type { Destination } from './destination.ts';
import type { BoundValue, Source } from './source.ts';
import type { WorkspaceProvider } from './workspaces.ts';

/**
 * A system's one declaration. It imports no driver: the `open…` functions load theirs on first use.
 * Aborting the signal stops the server's queries and makes pending calls reject.
 */
export interface Connector<Fields extends z.ZodObject = z.ZodObject> extends Omit<ConnectorInfo, 'fields' | 'roles'> {
  /** Strings, enums and booleans, each with a `FieldMeta` as its `.meta()`. */
  fields: Fields;
  /** The first bytes of its files, by which one with an unusual name is recognised. */
  signature?: string;
  /** Its tables are a workbook's sheets, which an agent lets a job query as `[Sheet1$]`. */
  sheets?: boolean;
  /** Its sources have `changeLogs`. */
  keepsLog?: boolean;
  /** Its destinations have no schemas, so `toSchema` can never work. */
  noSchemas?: boolean;
  /** Refuses, without connecting, a query or a filter that none of its sources would run. */
  checkSql?(sql: string, what: 'query' | 'filter', values: Record<string, BoundValue>): Promise<void>;
  /** Settings from a URL of one of its schemes, or from the path of a file with one of its extensions. */
  parse(location: string): Endpoint['settings'];
  /** Fills in what settings leave out from this machine's files and variables, as the vendor's own client does. */
  complete?(settings: Record<string, string | undefined>): Record<string, string | undefined>;
  /** With `complete`: the password that a login would still find on this machine, for completed settings without one. */
  localPassword?(settings: z.output<Fields>): string;
  /** The inverse of `parse`, without secrets. */
  format(settings: z.output<Fields>): string;
  /** The changes to make before settings are stored, where a plain field holds a secret that belongs in another. */
  separateSecrets?(settings: Endpoint['settings']): Endpoint['settings'];
  /** Names the data, whoever reads it and however: no user, no options. Tables are owned by this. */
  address(settings: z.output<Fields>): string;
  openSource?(settings: z.output<Fields>, signal: AbortSignal): Promise<Source>;
  openDestination?(settings: z.output<Fields>, signal: AbortSignal): Promise<Destination>;
  /** Present where it can hold a share's workspace. */
  workspaces?(): Promise<WorkspaceProvider>;
}

/** How the engine reaches an endpoint. `connectors/endpoints.ts` implements it over the registry. */
export interface Connections {
  address(endpoint: Endpoint): string;
  /** A notice, if the endpoint's connector has never met its real system in this role. */
  untried?(endpoint: Endpoint, role: Role): string | undefined;
  openSource(endpoint: Endpoint, signal: AbortSignal): Promise<Source>;
  openDestination(endpoint: Endpoint, signal: AbortSignal): Promise<Destination>;
}
