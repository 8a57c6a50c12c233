/** Decides when an attempt has become long, and from then on when its tables commit a chunk. */
import type { StageRequest, Staged } from '../destination.ts';
import { millisecondsFrom } from '../environment.ts';
import type { KeptStaging } from './contract.ts';

/** Resuming saves the most where the source digests its rows, since those need not travel again. */
const LONG_SECONDS = { far: 2, direct: 10 };
/** Below this rate the destination mostly waits, so chunks cost nothing. A quicker run must last longer to be worth them. */
export const SLOW_BYTES_PER_SECOND = 15e6;
const QUICK_RUN_FACTOR = 6;
const FEWEST_BYTES = 1e6;
/** A chunk takes this share of the time so far, which is the most that a cut loses. */
const CHUNK_SHARE = 0.02;
const LONGEST_CHUNK_MS = 60_000;

export class Checkpoints {
  private readonly started = performance.now();
  private readonly longMs: number;
  private bytes = 0;
  private isKeeping = false;
  /** The tables that were staged before the attempt became long. */
  private readonly unkept = new Map<StageRequest, Staged>();

  constructor(
    readonly staging: KeptStaging,
    isFar: boolean,
    private readonly onKept: (request: StageRequest, rows: number) => void,
  ) {
    this.longMs = millisecondsFrom('DATAPORTAL_RESUME_SECONDS', LONG_SECONDS[isFar ? 'far' : 'direct']);
  }

  count(bytes: number): void {
    this.bytes += bytes;
  }

  /** For an attempt that takes up an earlier one's rows. */
  keepFromNow(): void {
    this.isKeeping = true;
  }

  /** Whether to end a chunk that began at `since`. */
  isDue(since: number): boolean {
    const now = performance.now();
    const chunkMs = Math.max((now - this.started) * CHUNK_SHARE, this.longMs / 5);
    return this.isLong() && now - since >= Math.min(chunkMs, LONGEST_CHUNK_MS);
  }

  /** Follows each chunk of a table, the last one too. */
  async reach(request: StageRequest, staged: Staged): Promise<void> {
    this.unkept.set(request, staged);
    if (!this.isLong()) return;
    const tables = [...this.unkept];
    this.unkept.clear();
    for (const [each, { rows }] of tables) {
      await this.staging.keep(each);
      this.onKept(each, rows);
    }
  }

  private isLong(): boolean {
    const ms = performance.now() - this.started;
    const isSlow = (this.bytes / ms) * 1000 < SLOW_BYTES_PER_SECOND;
    return (this.isKeeping ||= this.bytes >= FEWEST_BYTES && ms >= this.longMs * (isSlow ? 1 : QUICK_RUN_FACTOR));
  }
}
