import { Badge, Button, TextInput } from '@mantine/core';
import { useHotkeys } from '@mantine/hooks';
import { IconPlayerPlayFilled } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useAskValues } from '../../draft/AskValues.tsx';
import { definitionOf, draft, type Draft } from '../../draft/draft.ts';
import { isAsStored } from '../../draft/request.ts';
import { storeFields } from '../../draft/store.ts';
import { isDialogOpen } from '../../parts/Dialog.tsx';
import { confirm } from '../../parts/questions.ts';
import { onSingleClick, submitOnce, submitting } from '../../parts/submit.ts';
import { plainText } from '../../parts/text.ts';
import { ConfirmEffects } from './ConfirmEffects.tsx';
import { ProblemOfFields } from './RemedyButtons.tsx';
import classes from './RunBar.module.css';
import { transferNow } from './start.ts';

const actionOn = (verb: string, { name, transfer, values }: Draft): string =>
  JSON.stringify([verb, name, transfer, values]);

async function storeOrAsk(fields: Draft): Promise<void> {
  const takenName = await submitOnce(actionOn('store', fields), storeFields);
  if (takenName === undefined) return;
  confirm({
    title: `Replace the definition “${takenName}”?`,
    action: 'Replace',
    loss: "Another definition has this name. It is deleted with its passwords, permissions, users and schedule. The new one requires a password, and asks before it overwrites the old one's tables.",
    onConfirm: () => submitOnce(actionOn('replace', draft.get()), (submission) => storeFields(submission, true)),
  });
}

/** The definition's name with Store, and TRANSFER NOW. */
export function RunBar(): ReactNode {
  const fields = draft.use((now) => now);
  const [askValues, question] = useAskValues();
  const store = useMutation({ mutationFn: storeOrAsk });
  const run = useMutation({ mutationFn: (fields: Draft) => submitOnce(actionOn('run', fields), transferNow) });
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
      {last.variables === fields && <ProblemOfFields error={last.error} />}
      <form className={classes.bar} onSubmit={submitting(onStore)}>
        <TextInput
          className={classes.name}
          label="Transfer Definition Name"
          {...plainText(fields.name, (name) => draft.change({ name }))}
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
      {run.data && <ConfirmEffects run={run.data} onClose={run.reset} />}
    </>
  );
}
