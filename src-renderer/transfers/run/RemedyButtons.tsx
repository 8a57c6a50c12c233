import { Button, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { differ } from '../../../src-shared/objects.ts';
import type { Remedy } from '../../../src-shared/remedies.ts';
import type { Run } from '../../../src-shared/runs.ts';
import { notifyDone } from '../../parts/notify.ts';
import { optionLabels } from '../../parts/remedies.ts';
import { place } from '../../shell/navigation.ts';
import { definitionOf, draft, type Draft, edit, editShape, shapeOf } from '../draft.ts';
import { respelt } from '../tables/choice.ts';

interface Offer {
  label: string;
  apply: () => void;
}

/** Only a remedy that needs no choice and destroys nothing has a button. A permission is asked for, with its list. */
function offerOf({ option, value, table, column }: Remedy, { transfer }: Draft): Offer | undefined {
  if (option === 'restructure' || option === 'fireTriggers' || option === 'withCode')
    return transfer[option] ? undefined : { label: optionLabels[option], apply: () => edit({ [option]: true }) };
  if (option !== 'onMisfit' || table === undefined || column === undefined) return undefined;

  const { shapes = {} } = transfer;
  const { columns = {} } = shapeOf(transfer, table);
  const onMisfit = value === 'strip' ? 'strip' : 'null';
  const shape = Object.hasOwn(columns, column) ? columns[column] : undefined;
  // Settings under another spelling of the name would compete with the new one.
  const isAmbiguous = differ(respelt(shapes, [table]), shapes) || differ(respelt(columns, [column]), columns);
  if (isAmbiguous || shape?.onMisfit === onMisfit) return undefined;
  return {
    label: onMisfit === 'strip' ? 'Strip what does not fit' : 'Make such values NULL',
    apply: () => editShape(table, { columns: { ...columns, [column]: { ...shape, onMisfit } } }),
  };
}

/** Whether the Transfers tab still holds the transfer that the run was made from. */
function holds(fields: Draft, { id, definition }: Run): boolean {
  if (definition !== undefined) return definition === definitionOf(fields);
  const { started, transfer } = fields;
  return started?.id === id && started.from === transfer.from && started.to === transfer.to;
}

/** Buttons that apply a failed run's remedies to the fields. They neither store nor start anything. */
export function RemedyButtons({ run }: { run: Run }): ReactNode {
  const fields = draft.use((now) => now);
  const offers = (run.failure?.remedies ?? []).flatMap((remedy) => offerOf(remedy, fields) ?? []);
  if (offers.length === 0 || !holds(fields, run)) return null;
  const onClick = ({ label, apply }: Offer): void => {
    apply();
    place.change({ tab: 'Transfers' });
    notifyDone(`Set in the fields: “${label}”. Press TRANSFER NOW to try again.`);
  };
  return (
    <Group gap="xs">
      {offers.map((offer) => (
        <Button key={offer.label} size="xs" variant="default" onClick={() => onClick(offer)}>
          {offer.label}
        </Button>
      ))}
    </Group>
  );
}
