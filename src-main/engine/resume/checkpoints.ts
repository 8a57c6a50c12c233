/** Decides when an attempt has become long, and from then on when its tables commit a chunk. */
import type { StageRequest, Staged } from '../destination.ts';
import { millisecondsFrom } from '../environment.ts';
import type { KeptStaging } from './contract.ts';

/** Resuming saves the most where the source digests its rows, since those need not travel again. */
const LONG_SECONDS = { far: 2, direct: 10 };
/** Below this rate the destination mostly waits, so chunks cost nothing. A quicker run must last longer to be worth them. */
export const SLOW_BYTES_PER_SECOND = 15e6;
const QUICK_RUN_FACTOR = 6;
/** Above this rate chunks slow a run by half, and sending its rows again is cheap, so a far source counts as a direct one. */
const LOCAL_BYTES_PER_SECOND = 30e6;
const FEWEST_BYTES = 1e6;
/** A chunk takes this share of the time so far, which is the most that a cut loses. */
const CHUNK_SHARE = 0.02;
const LONGEST_CHUNK_MS = 60_000;

export class Checkpoints {
  private readonly started = performance.now();
  private readonly longMs = {
    far: millisecondsFrom('DATAPORTAL_RESUME_SECONDS', LONG_SECONDS.far),
    direct: millisecondsFrom('DATAPORTAL_RESUME_SECONDS', LONG_SECONDS.direct),
  };
  private bytes = 0;
  private isKeeping = false;
  /** The tables that were staged before the attempt became long. */
  private readonly unkept = new Map<StageRequest, Staged>();

  constructor(
    readonly staging: KeptStaging,
    private readonly isFar: boolean,
    private readonly onKept: (request: StageRequest, rows: number) => void,
  ) {}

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
    const chunkMs = Math.max((now - this.started) * CHUNK_SHARE, this.longMs[this.isFar ? 'far' : 'direct'] / 5);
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
    const rate = (this.bytes / ms) * 1000;
    const longMs = this.longMs[this.isFar && rate < LOCAL_BYTES_PER_SECOND ? 'far' : 'direct'];
    const factor = rate < SLOW_BYTES_PER_SECOND ? 1 : QUICK_RUN_FACTOR;
    return (this.isKeeping ||= this.bytes >= FEWEST_BYTES && ms >= longMs * factor);
  }
}
