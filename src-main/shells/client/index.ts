export { DPremoteTransfer, type RemoteTransferOptions } from './remote-transfer.ts';
export { TransferDefinition, type TransferParameters } from './transfer-definition.ts';
export { type TableResult, type TransferEffect, TransferResults } from './transfer-results.ts';
