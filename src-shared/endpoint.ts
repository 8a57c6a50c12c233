import { z } from 'zod';

/** One end of a transfer: a connector's id, and values for the fields that it declares. */
export const endpointSchema = z.object({
  connector: z.string().min(1),
  settings: z.record(z.string(), z.union([z.string(), z.boolean()])),
  /** The saved connection that gives its server, login and secrets. */
  connection: z.string().min(1).optional(),
});
export type Endpoint = z.infer<typeof endpointSchema>;

export type Role = 'source' | 'destination';

/** What a connector says about one of its connection fields, as the `.meta()` of the field's schema. */
export interface FieldMeta {
  label: string;
  help?: string;
  placeholder?: string;
  /** Encrypted in the store, and never logged, exported or sent to the window. */
  secret?: boolean;
  /** A path on the machine that runs the transfer. */
  file?: boolean;
  /** That path is a folder's, or it may be. */
  folder?: 'only' | 'too';
  /** Folded away in forms. */
  advanced?: boolean;
  /** Shown in no connection form: it has an editor of its own. */
  hidden?: boolean;
  /** Changing it cannot send a stored secret to anyone else: it only chooses among the data behind one login. */
  harmless?: boolean;
  /** It names something that this installation has, so a form offers the choice. */
  refersTo?: 'agent' | 'agent-source';
  /** Only this end uses the field. */
  role?: Role;
}

export interface FieldInfo extends FieldMeta {
  name: string;
  type: 'string' | 'boolean';
  required: boolean;
  choices?: string[];
  default?: string | boolean;
}

/** A connector's declaration as plain data, from which forms, vendor lists and docs are made. */
export interface ConnectorInfo {
  id: string;
  label: string;
  /** Other names for it, such as the listener protocol's `DestDBVendorType` values. */
  aliases: string[];
  /** URL schemes, the preferred one first. */
  schemes: string[];
  /** File name endings, with the dot. */
  extensions: string[];
  roles: Role[];
  defaultPort?: number;
  /** It loads the files of a drop folder, and has a feed's settings, schema and log. */
  feed?: boolean;
  /** Its sources never run SQL, so forms offer no query. The engine asks the open source. */
  noSql?: boolean;
  fields: FieldInfo[];
  /** Sentences for the Info view. */
  notes: string[];
  /** What the tests run it against. */
  testedAgainst: string;
  /** The real system that it has never run against, and in which roles. */
  untried?: { system: string; roles: Role[] };
}

/** What to tell whoever chooses a connector for a role in which it has never met its real system. */
export function untriedNotice({ untried }: Pick<ConnectorInfo, 'untried'>, role: Role): string | undefined {
  if (!untried?.roles.includes(role)) return undefined;
  const advice =
    role === 'source' ? 'Check the first copy against the source' : 'Its loads are therefore verified by default';
  return `DataPortal has never been tested against ${untried.system} itself. ${advice}.`;
}
