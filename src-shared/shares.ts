import { z } from 'zod';
import type { DefinitionSummary } from './definitions.ts';
import { type LoadMode, type TableShape, type Transfer, transferSchema } from './transfer.ts';

/** The connector of a workspace that needs no server. */
export const SNAPSHOT = 'sqlite';

export const snapshotPath = (workspace: string): string => `/shares/${workspace}.db`;

/** With the reader's ending it fits the 32 characters of a MySQL user name. */
export const workspaceNameSchema = z
  .string()
  .regex(/^[a-z][a-z\d_]{0,24}$/, 'Use at most 25 lower-case letters, digits and underscores, with a letter first');

/** The workspace that a share gets unless another is named. */
export function workspaceNameFor(share: string): string {
  const words =
    share
      .normalize('NFKD')
      .toLowerCase()
      .replace(/\p{M}/gu, '')
      .match(/[a-z\d]+/g) ?? [];
  return ['share', ...words].join('_').slice(0, 25);
}

/** What a server needs to recognise the reader: a generated password, or an RSA public key as PEM (SPKI). */
export const proofSchema = z.discriminatedUnion('kind', [
  z.strictObject({
    kind: z.literal('password'),
    password: z.string().regex(/^[\w-]{32}$/, 'Use a generated password'),
  }),
  z.strictObject({
    kind: z.literal('key-pair'),
    publicKey: z.string().regex(/^-----BEGIN PUBLIC KEY-----[\w+/=\s]+-----END PUBLIC KEY-----\s*$/),
  }),
]);
export type Proof = z.infer<typeof proofSchema>;

/** It is handed over once, and never stored. */
export interface Credentials {
  proof: Proof;
  /** The password, or the private key as PEM (PKCS#8). */
  secret: string;
}

/** `source` is the source table's label. */
export const shareTableSchema = transferSchema.shape.shapes.unwrap().valueType.extend({ source: z.string().min(1) });
export type ShareTable = z.infer<typeof shareTableSchema>;

/** The engine's load modes, by the names that they have in a share. The last four come only with imported tables. */
export const loadTypes: Record<LoadMode, string> = {
  snapshot: 'Full Load (Clone)',
  'replace-rows': 'Full Load (Copy)',
  incremental: 'Incremental (Automatic)',
  period: 'Incremental (Manual)',
  sync: 'Sync',
  upsert: 'Upsert by key',
  append: 'Append',
  'date-range': 'Date range',
};

export const modeOf = ({ load }: TableShape): LoadMode => load?.mode ?? 'snapshot';

export function editsColumns({ columns = {} }: TableShape): boolean {
  return Object.values(columns).some((column) => Object.values(column).some((value) => value !== undefined));
}

export function ignoredColumns({ columns = {} }: TableShape): string[] {
  return Object.keys(columns).filter((name) => columns[name]?.ignore);
}

export function tablesOf({ tables = [], shapes, load }: Transfer): ShareTable[] {
  const bySource = new Map(Object.entries(shapes ?? {}));
  return tables.map((source) => {
    const shape = bySource.get(source);
    return { source, ...shape, load: { ...load, ...shape?.load } };
  });
}

/** By source table: the columns that the last run found at the source and left out, and that are still undecided. */
export type NewColumns = Record<string, string[]>;

export interface ShareSummary extends DefinitionSummary {
  newColumns: NewColumns;
}

export interface WorkspaceView {
  name: string;
  connector: string;
  /** Its URL, without secrets. Absent for one that DataPortal keeps in its own folder. */
  location?: string;
  /** The reader's login. */
  reader: string;
  /** What the reader types into a BI tool, by label. Nothing secret. */
  details: Record<string, string>;
  /** Its configurations, each a stored definition. */
  shares: ShareSummary[];
}

/** What stays on a workspace's server when the workspace, or else one `share` of it, is deleted without that server. */
export function leftOnServer({ location, reader }: WorkspaceView, share?: string): string | undefined {
  if (location === undefined) return undefined;
  return share === undefined
    ? `The database ${location} stays on its server, and the login "${reader}" can still read its tables. If that server returns, drop both there.`
    : `The tables that "${share}" has loaded stay in ${location}, and the login "${reader}" can still read them. If that server returns, drop them there.`;
}
