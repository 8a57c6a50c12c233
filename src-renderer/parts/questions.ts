/** Questions before something that cannot be undone. The shell shows the one that stands. */
import type { ReactNode } from 'react';
import { createState } from './state.ts';

export interface Question {
  title: string;
  /** The verb on the red button, such as "Delete". */
  action: string;
  /** What will be lost. */
  loss: ReactNode;
  /** The question stays open, and shows any error, until this has succeeded. */
  onConfirm: () => unknown;
}

export const asked = createState<{ question?: Question }>({});

export function confirm(question: Question): void {
  asked.change({ question });
}

/** `loss` is a sentence about the user's entries that `action` throws away. Without one, nothing is asked. */
export function discarding(loss: string | false | undefined, action: () => void): void {
  if (loss) confirm({ title: 'Discard your changes?', action: 'Discard', loss, onConfirm: action });
  else action();
}
