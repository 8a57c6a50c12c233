import { QueryClient } from '@tanstack/react-query';
import { createTRPCClient, httpLink, httpSubscriptionLink, splitLink } from '@trpc/client';
import { createTRPCOptionsProxy } from '@trpc/tanstack-react-query';
import type { AppRouter } from '../src-main/shells/api/router.ts';
import { API_PATH, SUBMISSION_HEADER, TOKEN_NAME } from '../src-shared/api.ts';

const linkedToken = (): string | null => new URLSearchParams(location.hash.slice(1)).get(TOKEN_NAME);

/** Moves the link's token out of the address bar, to where a reload finds it. */
function takeToken(): string {
  const linked = linkedToken();
  if (linked !== null) {
    sessionStorage.setItem(TOKEN_NAME, linked);
    history.replaceState(null, '', location.pathname);
  }
  return sessionStorage.getItem(TOKEN_NAME) ?? '';
}

const token = takeToken();

// A restarted service's link differs only in its hash, so opening it in the old tab does not load the page again.
addEventListener('hashchange', () => linkedToken() !== null && location.reload());

const REREAD_MS = 1000;

/**
 * The command line, other windows and other nodes change the store too, so each query that is on the screen is read
 * again every second. The service is on this machine, so a call needs no network, and one that failed would fail again.
 */
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      retry: false,
      networkMode: 'always',
      // A query that has never had an answer would lose its error while it is repeated, which makes that flicker.
      refetchInterval: ({ state }) => (state.data === undefined ? false : REREAD_MS),
    },
    mutations: { networkMode: 'always' },
  },
});

/**
 * For a query that never repeats by itself. Every query that reaches a database or a Portal is one, since wrong logins
 * can lock an account.
 */
export const once = {
  staleTime: Infinity,
  refetchInterval: false as const,
  refetchOnWindowFocus: false,
  retryOnMount: false,
};

/** For such a query in a dialog: each opening reads afresh, and closing stops the work. */
export const fresh = { ...once, gcTime: 0 };

/** For a call in an event handler: `await client.definitions.get.query({ name })`. */
export const client = createTRPCClient<AppRouter>({
  links: [
    splitLink({
      condition: ({ type }) => type === 'subscription',
      true: httpSubscriptionLink({ url: `${API_PATH}?${TOKEN_NAME}=${encodeURIComponent(token)}` }),
      false: httpLink({
        url: API_PATH,
        methodOverride: 'POST',
        headers: ({ op: { context } }) => ({
          authorization: `Bearer ${token}`,
          ...(typeof context.submission === 'string' && { [SUBMISSION_HEADER]: context.submission }),
        }),
      }),
    }),
  ],
});

/** For react-query: `useQuery(trpc.users.list.queryOptions())`, `useMutation(trpc.users.associate.mutationOptions())`. */
export const trpc = createTRPCOptionsProxy<AppRouter>({ client, queryClient });

/** Reads again what a change has made stale: `onSuccess: () => refresh(trpc.users, trpc.definitions.list)`. */
export async function refresh(...paths: { pathKey: () => readonly unknown[] }[]): Promise<void> {
  await Promise.all(paths.map((path) => queryClient.invalidateQueries({ queryKey: path.pathKey() })));
}
