import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { trpc } from '../api.ts';
import { Dialog } from '../parts/Dialog.tsx';
import { Panes } from '../parts/Panes.tsx';
import { Problem } from '../parts/Problem.tsx';
import { discarding } from '../parts/questions.ts';
import { Associations, UNSUBMITTED_TICKS } from './Associations.tsx';
import { type EditedPairs, UserPairs } from './UserPairs.tsx';

export const MANAGE_PASSWORDS = 'Manage Passwords for Stored Transfer Definitions';

export function ManagePasswords({ onClose }: { onClose: () => void }): ReactNode {
  // SUBMIT replaces the whole set, and would be refused if it started from a list that was read earlier.
  const users = useQuery(trpc.users.list.queryOptions(undefined, { gcTime: 0 }));
  const definitions = useQuery(trpc.definitions.list.queryOptions());
  const [edited, setEdited] = useState<EditedPairs>();
  const [hasTicks, setHasTicks] = useState(false);
  const loss = edited ? 'The changes to the users are not submitted.' : hasTicks && UNSUBMITTED_TICKS;
  return (
    <Dialog title={MANAGE_PASSWORDS} size={1120} onClose={() => discarding(loss, onClose)}>
      <Problem error={users.error ?? definitions.error} />
      <Panes widths="minmax(0, 5fr) minmax(0, 6fr)" spacing="sm" h="min(38rem, 100dvh - 8.5rem)">
        {users.data && users.isFetchedAfterMount && definitions.data && (
          <>
            <UserPairs users={users.data} edited={edited} setEdited={setEdited} />
            <Associations
              users={users.data}
              definitions={definitions.data.map(({ name }) => name)}
              onUnsubmitted={setHasTicks}
            />
          </>
        )}
      </Panes>
    </Dialog>
  );
}
