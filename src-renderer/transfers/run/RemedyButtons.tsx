import { Button, Group } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { DefinitionView } from '../../../src-shared/definitions.ts';
import type { RunSummary } from '../../../src-shared/runs.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { client } from '../../api.ts';
import { definitionOf, draft, type Draft, fill, hasEdits, scheduleLoss } from '../../draft/draft.ts';
import { failureOf } from '../../parts/failure.ts';
import { place } from '../../parts/navigation.ts';
import { notifyDone } from '../../parts/notify.ts';
import { Problem } from '../../parts/Problem.tsx';
import { discarding } from '../../parts/questions.ts';
import { type Offer, offersOf } from './remedy-offers.ts';

function Buttons({ offers, onClick }: { offers: Offer[]; onClick: (offer: Offer) => void }): ReactNode {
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

/** An error of the fields as they stand, with buttons that apply its remedies to them. */
export function ProblemOfFields({ error, onApplied }: { error: unknown; onApplied?: () => void }): ReactNode {
  const fields = draft.use((now) => now);
  const offers = error ? offersOf(failureOf(error).remedies ?? [], fields) : [];
  const onClick = ({ label, apply }: Offer): void => {
    draft.change(apply(draft.get()));
    notifyDone(`Set in the fields: “${label}”.`);
    onApplied?.();
  };
  return <Problem error={error}>{offers.length > 0 && <Buttons offers={offers} onClick={onClick} />}</Problem>;
}

/** Whether the Transfers tab still holds the transfer that the run was made from. */
function holds(fields: Draft, { id, definition }: RunSummary): boolean {
  if (definition !== undefined) return definition === definitionOf(fields);
  const { started, transfer } = fields;
  return started?.id === id && started.from === transfer.from && started.to === transfer.to;
}

async function originOf({ id, definition }: RunSummary): Promise<{ transfer: Transfer; stored?: DefinitionView }> {
  if (definition === undefined) return { transfer: await client.runs.transfer.query({ id }) };
  const stored = await client.definitions.get.query({ name: definition });
  return { transfer: stored.transfer, stored };
}

/** For a remedy that needs a choice or a permission, which the Transfers tab has the controls for. */
const JUST_OPEN: Offer = { label: 'Open in Transfers', apply: (fields) => fields };

/**
 * A run's failure, with buttons that apply its remedies to the fields. They first load the run's transfer, whoever
 * started it. They neither store nor start anything.
 */
export function ProblemOfRun({ run }: { run: RunSummary }): ReactNode {
  const fields = draft.use((now) => now);
  const remedies = run.failure?.remedies ?? [];
  const isHeld = holds(fields, run);
  const { data: origin } = useQuery({
    queryKey: ['origin of run', run.id],
    queryFn: () => originOf(run),
    enabled: remedies.length > 0 && !isHeld && run.repeatable,
  });
  const target = isHeld ? fields : origin && { transfer: origin.transfer, resetWatermarks: false };
  const offers = target ? offersOf(remedies, target) : [];

  const take = (offer: Offer): void => {
    if (!isHeld && origin) fill(origin.transfer, origin.stored);
    draft.change(offer.apply(draft.get()));
    place.change({ tab: 'Transfers' });
    const keep = run.definition === undefined ? '' : ', and Store to keep it';
    if (offer !== JUST_OPEN) notifyDone(`Set in the fields: “${offer.label}”. Press TRANSFER NOW to try again${keep}.`);
  };
  const loss = hasEdits(fields)
    ? 'The Transfers tab has changes that are not stored.'
    : scheduleLoss(fields.scheduleEdits);
  const onClick = (offer: Offer): void => discarding(!isHeld && loss, () => take(offer));
  return (
    <Problem error={run.failure}>
      {target && remedies.length > 0 && <Buttons offers={offers.length > 0 ? offers : [JUST_OPEN]} onClick={onClick} />}
    </Problem>
  );
}
