import { permissionLabels } from '../../src-shared/permissions.ts';
import { type Advised, type Remedy, type RemedyOption, withRemedies } from '../../src-shared/remedies.ts';
import type { LoadMode } from '../../src-shared/transfer.ts';
import { modes } from './modes.ts';

/** The controls of the Options tab that a remedy may name. */
export const optionLabels = {
  verify: 'Verify before the swap',
  fireTriggers: "Fire the destination's triggers",
  withCode: 'Take code from a Portal or an agent',
  fromLog: "Read the source's log",
  follow: 'Keep following',
  restructure: 'Restructure automatically',
  lockTimeoutSeconds: 'Lock Timeout (seconds)',
};

const ASKED = 'TRANSFER NOW, in the Transfers tab, asks for that permission';
const COLUMNS = 'Tables › the table’s name › Columns and Types';

/** Where the Transfers tab has each option. */
const controls: Record<RemedyOption, string | ((remedy: Remedy) => string)> = {
  replaceExisting: ASKED,
  removeOthers: `Options › ${permissionLabels.removeOthers}`,
  dropColumns: ASKED,
  allowEmpty: ASKED,
  mode: ({ value }) => (value ? `Load Mode › ${modes[value as LoadMode].label}` : 'Load Mode'),
  key: 'Load Mode › Key Columns',
  cursor: 'Load Mode › Cursor Column or Date Column',
  lookBack: 'Load Mode › Look-Back Window',
  trustCursor: 'Load Mode › Trust the Cursor',
  period: 'Load Mode › Period',
  start: 'Load Mode › Start',
  end: 'Load Mode › End',
  resetWatermarks: 'Load Mode › Reset the watermarks',
  tables: 'under Tables',
  query: 'Tables › SQL Query',
  toSchema: 'Rules › Destination Schema',
  casts: 'Rules › Casts',
  fromLog: ({ value }) => `${value === false ? 'turn off ' : ''}Load Mode › ${optionLabels.fromLog}`,
  follow: `Load Mode › ${optionLabels.follow}`,
  restructure: `Options › ${optionLabels.restructure}`,
  fireTriggers: `Options › ${optionLabels.fireTriggers}`,
  withCode: `Options › ${optionLabels.withCode}`,
  verify: ({ value }) => `${value === false ? 'turn off ' : ''}Options › ${optionLabels.verify}`,
  lockTimeoutSeconds: `Options › ${optionLabels.lockTimeoutSeconds}`,
  parameters: 'under Parameters',
  values: 'under Parameters',
  allowedColumns: 'edit the table in the Portal tab',
  type: COLUMNS,
  ignore: COLUMNS,
  onMisfit: 'Columns and Types › Misfit Rule',
  editDefinition: 'load it from the list, then Store',
  replaceDefinition: 'Store asks first',
};

function controlOf(remedy: Remedy): string {
  const control = controls[remedy.option];
  return typeof control === 'string' ? control : control(remedy);
}

/** An error's or a note's message, with the controls of its remedies. */
export function withControls(advice: Advised): string {
  return withRemedies(advice, (remedies) =>
    remedies.map(controlOf).join(remedies[0]?.option === remedies[1]?.option ? ' or ' : ' and '),
  );
}
