import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { problemOf } from '../../../src-shared/issues.ts';
import type { AdHocPolicy } from '../../../src-shared/listeners.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { nameList, shown } from '../../../src-shared/wording.ts';
import { connectors } from '../../connectors/registry.ts';
import { portal } from '../../connectors/web/portal/index.ts';
import type { Connector } from '../../engine/connector.ts';
import { fileInFolder } from './file-folder.ts';
import { type Parameters, parseParameters, refusalOf, refuseUnknown, wrongParameters } from './parameters.ts';
import { adHocSchema, type AdHocParameters, type permissionSchema } from './protocol.ts';

/** The parameter that fills each connection field. A request can set no other field. */
type Fills = Record<string, Exclude<keyof AdHocParameters, keyof typeof permissionSchema.shape>>;
const sourceFills: Fills = {
  protocol: 'DSProtocol',
  host: 'DSHost',
  dataSource: 'DSName',
  user: 'DSUser',
  password: 'DSPassword',
};
const destinationFills: Fills = {
  host: 'DestHost',
  user: 'DestUser',
  password: 'DestPassword',
  initialDatabase: 'DestInitialDB',
  database: 'DestDB',
  path: 'DestDB',
};

/** The destinations whose required fields a request can fill. */
export const vendors = connectors.filter(
  (connector) =>
    connector.openDestination !== undefined &&
    ('database' in connector.fields.shape || 'path' in connector.fields.shape) &&
    (connector.fields.safeParse({}).error?.issues ?? []).every(({ path }) => String(path[0]) in destinationFills),
);

function vendorNamed(name: string): Connector {
  const wanted = name.trim().toLowerCase();
  const found = vendors.find(({ id, aliases }) => [id, ...aliases].some((each) => each.toLowerCase() === wanted));
  if (found) return found;
  const known = nameList(vendors.map(({ id }) => id));
  throw wrongParameters(['DestDBVendorType'], `${shown(name)}, for which there is no connector. There are ${known}`);
}

function endpointOf(connector: Connector, fills: Fills, given: AdHocParameters, parameters: Parameters): Endpoint {
  const settings: Endpoint['settings'] = {};
  for (const [field, name] of Object.entries(fills))
    if (field in connector.fields.shape && given[name] !== undefined) settings[field] = given[name];
  // This machine's own password files, variables, keys and sockets are not the caller's.
  if (connector.complete) settings.localSettings = 'ignore';
  const { error } = connector.fields.safeParse(settings);
  if (!error) return { connector: connector.id, settings };
  throw refusalOf(
    error.issues.map((issue) => [fills[String(issue.path[0])] ?? 'DestDBVendorType', problemOf(issue)]),
    parameters,
  );
}

/** The transfer that a request spells out. It touches nothing, and holds only what the request holds. */
export function readAdHoc(parameters: Parameters): Transfer {
  refuseUnknown(parameters, () => false);
  const given = parseParameters(adHocSchema, parameters);
  if (given.RemoveOthers && given.ReplaceExisting === false)
    throw wrongParameters(['ReplaceExisting'], 'false, but RemoveOthers=true includes replacing');
  return {
    from: endpointOf(portal, sourceFills, given, parameters),
    to: endpointOf(vendorNamed(given.DestDBVendorType), destinationFills, given, parameters),
    replaceExisting: given.ReplaceExisting,
    removeOthers: given.RemoveOthers,
    dropColumns: given.DropColumns,
    allowEmpty: given.AllowEmpty,
  };
}

/** The transfer within the owner's bounds, and with the owner's defaults. */
export async function underPolicy(transfer: Transfer, policy: AdHocPolicy): Promise<Transfer> {
  const { from, to, replaceExisting, removeOthers } = transfer;
  const { path } = to.settings;
  const file = typeof path === 'string' && { path: await fileInFolder(policy.fileFolder, path) };
  const trust = from.settings.protocol === 'https' && { keystoreFile: policy.portalCertificates };
  return {
    ...transfer,
    from: { ...from, settings: { ...from.settings, ...trust } },
    to: { ...to, settings: { ...to.settings, ...file } },
    replaceExisting: replaceExisting ?? (policy.replaceExisting || policy.removeOthers),
    removeOthers: removeOthers ?? (policy.removeOthers && replaceExisting !== false),
  };
}
