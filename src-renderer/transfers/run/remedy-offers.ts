/** The remedies that a click can apply: those that need no choice. A permission is asked for instead, with its list. */
import { differ } from '../../../src-shared/objects.ts';
import type { Remedy } from '../../../src-shared/remedies.ts';
import type { LoadMode, Transfer } from '../../../src-shared/transfer.ts';
import { type Draft, shapeOf } from '../../draft/draft.ts';
import { modes, withMode, WITHOUT_LOG } from '../../parts/modes.ts';
import { optionLabels } from '../../parts/remedies.ts';
import { withRule } from '../rules/wildcard-rules.ts';
import { respelt } from '../tables/choice.ts';

export type Fields = Pick<Draft, 'transfer' | 'resetWatermarks'>;

export interface Offer {
  label: string;
  apply: (fields: Fields) => Fields;
}

function changing(label: string, change: (transfer: Transfer) => Partial<Transfer>): Offer {
  return { label, apply: (fields) => ({ ...fields, transfer: { ...fields.transfer, ...change(fields.transfer) } }) };
}

/** Settings under another spelling of a name would compete with a new one. */
function isAmbiguous(transfer: Transfer, table: string, column?: string): boolean {
  const { shapes = {} } = transfer;
  const { columns = {} } = shapeOf(transfer, table);
  return (
    differ(respelt(shapes, [table]), shapes) || (column !== undefined && differ(respelt(columns, [column]), columns))
  );
}

function modeOffer(mode: LoadMode, table?: string): Offer {
  const label = `Load Mode: ${modes[mode].label}`;
  if (table === undefined) return changing(label, ({ load = {} }) => ({ load: withMode(load, mode, mode) }));
  return changing(`${label}, for ${table}`, (transfer) => {
    const shape = shapeOf(transfer, table);
    return { shapes: { ...transfer.shapes, [table]: { ...shape, load: withMode(shape.load ?? {}, mode, mode) } } };
  });
}

function columnOffer({ option, value, table, column }: Remedy): Offer | undefined {
  if (table === undefined || column === undefined) return undefined;
  const rule = (label: string, setting: string | boolean): Offer =>
    changing(label, ({ shapes }) => ({
      shapes: withRule(shapes, { tables: table, columns: column, setting: option, value: setting }),
    }));
  if (option === 'ignore') return rule(`Ignore ${column}`, true);
  if (option === 'type') return value === undefined ? undefined : rule(`Make ${column} ${value}`, value);
  return value === 'strip' ? rule('Strip what does not fit', 'strip') : rule('Make such values NULL', 'null');
}

function offerOf(remedy: Remedy, transfer: Transfer): Offer | undefined {
  const { option, value, table, column } = remedy;
  if (table !== undefined && isAmbiguous(transfer, table, column)) return undefined;
  switch (option) {
    case 'restructure':
    case 'fireTriggers':
    case 'withCode':
      return changing(optionLabels[option], () => ({ [option]: true }));
    case 'verify':
      return changing(value === false ? 'Do not verify' : optionLabels.verify, () => ({ verify: value !== false }));
    case 'fromLog':
      return value === false ? changing('Sync by comparison', () => WITHOUT_LOG) : undefined;
    case 'toSchema':
      return typeof value === 'string'
        ? changing(`Write to the schema ${value}`, () => ({ toSchema: value }))
        : undefined;
    case 'resetWatermarks':
      return { label: 'Reset the watermarks', apply: (fields) => ({ ...fields, resetWatermarks: true }) };
    case 'mode':
      return value === undefined ? undefined : modeOffer(value as LoadMode, table);
    case 'type':
    case 'ignore':
    case 'onMisfit':
      return columnOffer(remedy);
    default:
      return undefined;
  }
}

function together(offers: Offer[]): Offer {
  return {
    label: offers.map(({ label }) => label).join(' + '),
    apply: (fields) => offers.reduce((changed, { apply }) => apply(changed), fields),
  };
}

/** The remedies of one action are alternatives if they set the same option, and otherwise go together. */
export function offersOf(remedies: Remedy[], { transfer, resetWatermarks }: Fields): Offer[] {
  const fields = { transfer, resetWatermarks };
  const all = [...new Set(remedies.map(({ action }) => action))].flatMap((action) => {
    const group = remedies.filter((remedy) => remedy.action === action);
    const offers = group.flatMap((remedy) => offerOf(remedy, transfer) ?? []);
    if (group.every(({ option }) => option === group[0]?.option)) return offers;
    return offers.length === group.length ? [together(offers)] : [];
  });
  const useful = all.filter(({ apply }) => differ(apply(fields), fields));
  return [...new Map(useful.map((offer) => [offer.label, offer])).values()];
}
