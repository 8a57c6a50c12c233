import { Button } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { Dialog, DialogButtons } from './Dialog.tsx';
import { Problem } from './Problem.tsx';
import { asked, type Question } from './questions.ts';
import { onSingleClick } from './submit.ts';

interface ConfirmProps extends Omit<Question, 'loss'> {
  size?: 'lg';
  onClose: () => void;
  /** Offered beside the error of `onConfirm`. */
  wayOn?: ReactNode;
  children: ReactNode;
}

/** Render it for a question that has inputs of its own. For any other, call `confirm`. */
export function Confirm({ action, onConfirm, wayOn, children, ...dialog }: ConfirmProps): ReactNode {
  const work = useMutation({ mutationFn: async () => void (await onConfirm()), onSuccess: () => dialog.onClose() });
  return (
    <Dialog {...dialog}>
      <div style={{ overflowWrap: 'anywhere' }}>{children}</div>
      <Problem error={work.error}>{wayOn}</Problem>
      <DialogButtons onCancel={dialog.onClose}>
        <Button color="red" loading={work.isPending} onClick={onSingleClick(work.mutate)}>
          {action}
        </Button>
      </DialogButtons>
    </Dialog>
  );
}

/** The question that `confirm` has asked, if one stands. */
export function AskedQuestion(): ReactNode {
  const question = asked.use((now) => now.question);
  if (!question) return null;
  const { loss, ...rest } = question;
  // Work that the user has cancelled may end while another question stands.
  const onClose = (): void => void (asked.get().question === question && asked.change({ question: undefined }));
  return (
    <Confirm key={rest.title} {...rest} onClose={onClose}>
      {loss}
    </Confirm>
  );
}
