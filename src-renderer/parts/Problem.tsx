import { Button } from '@mantine/core';
import { IconAlertCircle, IconClockExclamation } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import type { ErrorKind } from '../../src-shared/errors.ts';
import { CopyButton } from './CopyButton.tsx';
import { failureOf } from './failure.ts';
import classes from './Problem.module.css';
import { withControls } from './remedies.ts';

/** `passing` faults may go away by themselves; the others wait for the user. */
const kinds: Record<ErrorKind, { title: string; passing?: boolean }> = {
  usage: { title: 'Check the settings' },
  unreachable: { title: 'No connection', passing: true },
  login: { title: 'Check the user name and password' },
  privilege: { title: 'A privilege is missing' },
  'not-found': { title: 'Not found. Check the name' },
  interrupted: { title: 'Interrupted. Trying again may work', passing: true },
  locked: { title: 'In use. Try again in a moment', passing: true },
  'not-owner': { title: 'This needs your permission' },
  value: { title: 'A value does not fit the destination' },
  constraint: { title: 'Rows break a key' },
  mismatch: { title: 'The two ends do not match' },
  stale: { title: 'Changed elsewhere' },
  cancelled: { title: 'Cancelled', passing: true },
  failed: { title: 'That did not work' },
};

interface ProblemProps {
  /** A query's or mutation's error, or a `Failure`. Nothing is shown without one. */
  error: unknown;
  /** Keeps a margin, in a card that has no padding. */
  inset?: boolean;
  /** A way forward, such as a button. */
  children?: ReactNode;
  /** Starts a form again from what is stored. It is offered if that was changed elsewhere. */
  onReload?: () => unknown;
}

/** A tall form would otherwise seem to have ignored its button. */
function bringIntoSight(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'nearest' });
}

/** An error in place: red when the user must fix it, amber when it may pass. */
export function Problem({ error, inset, children, onReload }: ProblemProps): ReactNode {
  if (!error) return null;
  const failure = failureOf(error);
  const message = withControls(failure);
  const { title, passing } = kinds[failure.kind];
  const reload = onReload && failure.kind === 'stale' && (
    <Button variant="default" onClick={onReload}>
      Reload
    </Button>
  );
  const wayOn = reload || children;
  return (
    <div ref={bringIntoSight} role="alert" className={classes.problem} data-passing={passing} data-inset={inset}>
      {passing ? <IconClockExclamation size={18} /> : <IconAlertCircle size={18} />}
      <div className={classes.text}>
        <strong>{title}</strong>
        {message}
        {wayOn && <div style={{ marginTop: 6 }}>{wayOn}</div>}
      </div>
      <CopyButton value={message} label="Copy the error" />
    </div>
  );
}
