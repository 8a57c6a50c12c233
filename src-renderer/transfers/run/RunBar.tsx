import { Badge, Button, Checkbox, TextInput } from '@mantine/core';
import { useHotkeys } from '@mantine/hooks';
import { IconPlayerPlayFilled } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { Confirm } from '../../parts/Confirm.tsx';
import { isDialogOpen } from '../../parts/Dialog.tsx';
import { formatCount } from '../../parts/format.ts';
import { Names } from '../../parts/Names.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { onSingleClick, submitOnce } from '../../parts/submit.ts';
import { definitionOf, draft, type Draft } from '../draft.ts';
import { isAsStored } from '../request.ts';
import classes from '../Transfers.module.css';
import { useAskValues } from './AskValues.tsx';
import { confirmReplacing, transferNow, type Held } from './start.ts';
import { storeFields } from './store.ts';

function ConfirmReplacing({ held, onClose }: { held: Held; onClose: () => void }): ReactNode {
  const [remember, setRemember] = useState(held.request.transfer.replaceExisting ?? false);
  const confirm = useMutation({
    mutationFn: () => submitOnce(JSON.stringify(held), (submission) => confirmReplacing(held, remember, submission)),
    onSuccess: onClose,
  });
  return (
    <Confirm
      title={`Replace ${formatCount(held.tables.length, 'table')} that this transfer did not write?`}
      action="Replace and Transfer"
      mutation={confirm}
      onConfirm={() => confirm.mutate()}
      onClose={onClose}
    >
      The run will overwrite or remove these tables in the destination. That cannot be undone.
      <Names label="Tables" names={held.tables} />
      <Checkbox
        mt="sm"
        label="Allow this in later runs too"
        description="Stored with the definition, it holds for remote and scheduled runs as well."
        checked={remember}
        onChange={(event) => setRemember(event.currentTarget.checked)}
      />
    </Confirm>
  );
}

/** The definition's name with Store, and TRANSFER NOW. */
export function RunBar(): ReactNode {
  const fields = draft.use((now) => now);
  const [askValues, question] = useAskValues();
  const store = useMutation({ mutationFn: (_: Draft) => storeFields() });
  const run = useMutation({
    mutationFn: ({ name, transfer, values }: Draft) =>
      submitOnce(JSON.stringify([name, transfer, values]), transferNow),
  });
  const onStore = (): void => store.mutate(fields);
  const onRun = (): void => askValues('TRANSFER NOW', () => run.mutate(draft.get()));
  const whenFree = (action: () => void) => () => !isDialogOpen() && !run.isPending && !store.isPending && action();
  useHotkeys(
    [
      ['mod+Enter', whenFree(onRun)],
      ['mod+S', whenFree(onStore)],
    ],
    [],
  );
  const edited = definitionOf(fields) !== undefined && !isAsStored(fields);
  const last = run.submittedAt > store.submittedAt ? run : store;

  return (
    <>
      {/* A fault holds only for the fields that had it. */}
      {last.variables === fields && <Problem error={last.error} />}
      <form
        className={classes.bar}
        onSubmit={(event) => {
          event.preventDefault();
          onStore();
        }}
      >
        <TextInput
          className={classes.name}
          label="Transfer Definition Name"
          autoComplete="off"
          value={fields.name}
          onChange={(event) => draft.change({ name: event.currentTarget.value })}
        />
        <Button type="submit" variant="default" flex="none" loading={store.isPending}>
          Store
        </Button>
        {edited && (
          <Badge color="yellow" flex="none">
            Edited
          </Badge>
        )}
        <Button
          ml="auto"
          h={36}
          flex="none"
          leftSection={<IconPlayerPlayFilled size={14} />}
          loading={run.isPending}
          onClick={onSingleClick(onRun)}
        >
          TRANSFER NOW
        </Button>
      </form>
      {question}
      {run.data && <ConfirmReplacing held={run.data} onClose={run.reset} />}
    </>
  );
}
