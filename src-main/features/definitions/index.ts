/** What other features may use of this one. */
export { connectionOf, fromReference, type EndpointHolder, withConnectionSecrets } from './connections/links.ts';
export { type Definitions, type DefinitionStore, requireAll } from './definitions.ts';
export { importing, isSameDefinition } from './export-file.ts';
export { bindPermissions } from './permissions.ts';
export type { DefinitionGuard } from './rows.ts';
export {
  fieldsOf,
  fillSecrets,
  openEndpoint,
  openTransfer,
  plainPart,
  type SealedEndpoint,
  type SealedTransfer,
  sealEndpoint,
  sealTransfer,
  secretNames,
  withoutSecrets,
} from './secrets.ts';
