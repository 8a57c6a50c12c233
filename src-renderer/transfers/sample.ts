import { useQuery } from '@tanstack/react-query';
import type { Transfer } from '../../src-shared/transfer.ts';
import { client, once } from '../api.ts';
import { draft, fill } from '../draft/draft.ts';
import { notifyProblem } from '../parts/notify.ts';

async function offerSample(): Promise<Transfer | null> {
  try {
    const sample = (await client.definitions.list.query()).length === 0 && (await client.sample.get.query());
    if (!sample || draft.get().generation > 0) return null;
    fill(sample);
    return sample;
  } catch (error) {
    notifyProblem(error);
    return null;
  }
}

/** Fills the fields with the sample while nothing is stored. They wait for the answer, so that no typing is lost. */
export function useSample(): { settled: boolean; untouched: boolean } {
  const { data } = useQuery({ ...once, queryKey: ['sample'], queryFn: offerSample, gcTime: Infinity });
  return { settled: data !== undefined, untouched: draft.use(({ transfer }) => transfer === data) };
}
