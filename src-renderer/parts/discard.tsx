import { type ReactNode, useState } from 'react';
import { Confirm } from './Confirm.tsx';

/** `loss` is a sentence about the work that `action` throws away. Without one, the action is taken at once. */
export type Discarding = (loss: string | false | undefined, action: () => void) => void;

/** Asks before an action that loses what the user has typed or ticked. Render the second value. */
export function useDiscarding(): [Discarding, ReactNode] {
  const [asked, setAsked] = useState<{ loss: string; action: () => void }>();
  const close = (): void => setAsked(undefined);
  const question = asked && (
    <Confirm
      title="Discard your changes?"
      action="Discard"
      onClose={close}
      onConfirm={() => {
        close();
        asked.action();
      }}
    >
      {asked.loss}
    </Confirm>
  );
  return [(loss, action) => (loss ? setAsked({ loss, action }) : action()), question];
}
