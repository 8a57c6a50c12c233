import type { Endpoint } from '../../src-shared/endpoint.ts';
import type { TableRef } from '../../src-shared/schema.ts';
import type { Proof } from '../../src-shared/shares.ts';

/** A place of its own for a share's tables, and the one login that may read them. */
export interface Workspace {
  /** The owner's connection to the server, with its secrets and defaults, and the right to create databases and logins. */
  server: Endpoint;
  /** Names the workspace's database. Lower-case letters, digits and underscores, as is `reader`. */
  name: string;
  reader: string;
  /** What `create` returned. Empty until then. */
  facts: Record<string, string>;
  /** A run has locked the reader out, since it could read data elsewhere. */
  locked?: boolean;
}

/** For a server on which a later grant to every login would reach the reader too. */
export interface Guard {
  /** What every login can read now. Each finding comes with the statement that mends it. */
  exposures(workspace: Workspace): Promise<string[]>;
  /** Keeps the reader from logging in and ends its connections, or lets it in again. Its credential stays. */
  setLocked(workspace: Workspace, locked: boolean): Promise<void>;
}

/** A connector's ability to hold a share: all that is particular to its vendor. The engine loads its tables like any others. */
export interface WorkspaceProvider {
  credential: Proof['kind'];
  /** Present where DataPortal keeps the workspace in its own folder, and admits the reader itself. Gives its `server`. */
  inHome?(home: string, name: string): Endpoint;
  /** With `inHome`: the file that the reader downloads. */
  publishedFile?(workspace: Workspace): string;
  guard?: Guard;
  /**
   * Makes the database and the reader, who can read nothing yet. It takes over nothing that exists, and leaves nothing
   * behind when it fails. It returns facts to keep. Only one named `password` may be secret, and is stored encrypted.
   */
  create(workspace: Workspace, proof: Proof): Promise<Workspace['facts']>;
  /** Where the engine writes the tables. */
  destination(workspace: Workspace): Endpoint;
  /** Lets the reader read these tables and no others. Called after each run, and after tables were removed. */
  grant(workspace: Workspace, tables: TableRef[]): Promise<void>;
  /** Locks the old credential out, and ends the reader's open connections. */
  reset(workspace: Workspace, proof: Proof): Promise<void>;
  /** Removes the database and the reader. What is gone already is no fault. */
  remove(workspace: Workspace): Promise<void>;
  /** What the reader types into a BI tool, by label. Nothing secret. */
  details(workspace: Workspace): Record<string, string>;
}
