import { type ReactNode, useState } from 'react';
import { Dialog, type DialogProps } from './Dialog.tsx';
import { useDiscarding } from './discard.tsx';

/** A dialog whose entries are lost unless it is submitted. Once it has been used, it ignores Escape, and Close asks first. */
export function WorkDialog({ onClose, ...rest }: Omit<DialogProps, 'onUse' | 'closeOnEscape'>): ReactNode {
  const [isUsed, setUsed] = useState(false);
  const [discarding, question] = useDiscarding();
  return (
    <>
      <Dialog
        {...rest}
        closeOnEscape={!isUsed}
        onUse={() => setUsed(true)}
        onClose={() => discarding(isUsed && 'What you have entered here is not saved.', onClose)}
      />
      {question}
    </>
  );
}
