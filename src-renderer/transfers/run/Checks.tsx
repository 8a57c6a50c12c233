import { Button, Group, Tooltip } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { client, fresh } from '../../api.ts';
import { useAskValues } from '../../draft/AskValues.tsx';
import { draft } from '../../draft/draft.ts';
import { requestOf, type Request } from '../../draft/request.ts';
import { Dialog } from '../../parts/Dialog.tsx';
import { Waiting } from '../../parts/Waiting.tsx';
import { Comparison } from './Comparison.tsx';
import { Plan } from './Plan.tsx';
import { ProblemOfFields } from './RemedyButtons.tsx';

interface Check {
  label: string;
  help: string;
  waiting: string;
  ask: (request: Request, signal: AbortSignal, askAgain: () => void) => Promise<ReactNode>;
}

const checks: Check[] = [
  {
    label: 'Plan',
    help: 'What a run would do. Nothing is changed.',
    waiting: 'Reading both ends…',
    ask: async (request, signal, askAgain) => (
      <Plan plan={await client.transfer.plan.query({ ...request, survey: true }, { signal })} onEdited={askAgain} />
    ),
  },
  {
    label: 'Compare',
    help: 'Checks the destination against the source, value by value. Nothing is changed.',
    waiting: 'Comparing every row…',
    ask: async (request, signal) => <Comparison result={await client.transfer.verify.mutate(request, { signal })} />,
  },
];

const cutover: Check = {
  label: 'Cut Over',
  help: 'A migration’s last step: catches up with the source, moves the counters and compares.',
  waiting: 'Waiting until the copy has caught up, then comparing every row…',
  ask: async (request, signal) => <Comparison result={await client.transfer.cutOver.mutate(request, { signal })} />,
};

/** Closing it stops the work. */
function CheckDialog({ check, onClose }: { check: Check; onClose: () => void }): ReactNode {
  const [round, setRound] = useState(0);
  const { data, error, isPending } = useQuery({
    ...fresh,
    queryKey: ['check', check.label, round],
    queryFn: ({ signal }) => check.ask(requestOf(draft.get()), signal, () => setRound(round + 1)),
    structuralSharing: false,
  });
  return (
    <Dialog title={check.label} size={1180} onClose={onClose}>
      {isPending && <Waiting>{check.waiting}</Waiting>}
      <ProblemOfFields error={error} onApplied={() => setRound(round + 1)} />
      {data}
      <Group justify="flex-end">
        <Button variant="default" onClick={onClose}>
          {isPending ? 'Cancel' : 'Done'}
        </Button>
      </Group>
    </Dialog>
  );
}

/** The two ways to look without changing anything, and the last step of a sync from the log. */
export function Checks(): ReactNode {
  const [open, setOpen] = useState<Check>();
  const [askValues, question] = useAskValues();
  const fromLog = draft.use(({ transfer }) => transfer.fromLog);
  return (
    <>
      {[...checks, ...(fromLog ? [cutover] : [])].map((check) => (
        <Tooltip key={check.label} label={check.help}>
          <Button variant="subtle" px={8} onClick={() => askValues(check.label, () => setOpen(check))}>
            {check.label}
          </Button>
        </Tooltip>
      ))}
      {question}
      {open && <CheckDialog check={open} onClose={() => setOpen(undefined)} />}
    </>
  );
}
