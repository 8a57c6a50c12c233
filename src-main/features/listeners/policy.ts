import { isAbsolute, join } from 'node:path';
import { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { AdHocPolicy } from '../../../src-shared/listeners.ts';
import { readTrustedCertificates } from '../../platform/tls/keystore.ts';
import { expandHome } from '../../platform/user-paths.ts';
import { isWithin } from './file-folder.ts';
import type { ListenerStore } from './users.ts';

const [flag, path] = [z.boolean(), z.string().trim()];
export const policyChangeSchema = z
  .strictObject({ open: flag, replaceExisting: flag, removeOthers: flag, fileFolder: path, portalCertificates: path })
  .partial();

const setting = {
  name: 'listeners.adHoc',
  schema: z.object({
    open: flag.default(false),
    replaceExisting: flag.default(false),
    removeOthers: flag.default(false),
    fileFolder: path.default(''),
    portalCertificates: path.default(''),
  }),
};

/** As it stands now, whichever process saved it. `fileFolder` is never empty. */
export async function readPolicy({ settings, home }: ListenerStore): Promise<AdHocPolicy> {
  const policy = await settings.get(setting);
  return { ...policy, fileFolder: policy.fileFolder || join(home, 'listener-files') };
}

/** What is left out stays as it is. */
export async function savePolicy(store: ListenerStore, change: Partial<AdHocPolicy>): Promise<AdHocPolicy> {
  const [fileFolder, portalCertificates] = [change.fileFolder, change.portalCertificates].map(
    (each) => each && expandHome(each),
  );
  const relative = [fileFolder, portalCertificates].find((each) => each && !isAbsolute(each));
  if (relative) throw new DataPortalError('usage', `Give "${relative}" as a full path.`);
  if (fileFolder && isWithin(fileFolder, store.home))
    throw new DataPortalError('usage', `${fileFolder} holds DataPortal's own state. Choose a folder for copies alone.`);
  if (portalCertificates) await readTrustedCertificates(portalCertificates);
  await store.settings.update(setting, { ...change, fileFolder, portalCertificates });
  return readPolicy(store);
}
