/** What other features may use of this one. */
export { withShares } from './engine.ts';
export { exportedShare, ShareImport } from './exchange.ts';
export { runOf } from './share.ts';
export type { ShareStore } from './shares.ts';
