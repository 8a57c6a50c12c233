import { permissionLabels } from './permissions.ts';
import type { RunStatus } from './runs.ts';

/** Existing scripts depend on it. */
export const TRANSFER_PATH = '/DataPortal/Transfer';

/** What both listeners allow a request that spells out its transfer. Stored definitions have their own settings. */
export interface AdHocPolicy {
  /** Needs no login. */
  open: boolean;
  /** What a request without `ReplaceExisting` means. */
  replaceExisting: boolean;
  /** What a request without `RemoveOthers` means. */
  removeOthers: boolean;
  /** File destinations stay inside it. Empty for the default, which is in the folder of the state. */
  fileFolder: string;
  /** A file of the certificates to trust for `DSProtocol=https`. Empty for the usual authorities. */
  portalCertificates: string;
}

/** The window shows these, and refusals name them. */
export const policyLabels = {
  open: 'Allow ad-hoc transfers without a login',
  replaceExisting: permissionLabels.replaceExisting,
  removeOthers: permissionLabels.removeOthers,
};

/** A request for a transfer. It holds no password. */
export interface RecentRequest {
  id: number;
  /** ISO 8601. */
  at: string;
  secure: boolean;
  address: string;
  user?: string;
  /** The definition's name, or the DataSource and the database. */
  subject: string;
  status: RunStatus | 'refused';
  message: string;
  runId?: number;
  refusedFiles?: number;
}
