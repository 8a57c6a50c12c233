import { useQuery } from '@tanstack/react-query';
import { trpc } from '../api.ts';

/** The address of the better of the Portal's servers that listen. */
export function usePortalUrl(): string | undefined {
  const secure = useQuery(trpc.portal.https.view.queryOptions()).data?.url;
  const plain = useQuery(trpc.portal.http.view.queryOptions()).data?.url;
  return secure ?? plain;
}
