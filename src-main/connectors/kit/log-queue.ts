import type { Socket } from 'node:net';
import type { LogEvent } from '../../engine/change-log.ts';

/** The socket is paused while more than this waits. */
const MOST_BYTES = 1 << 20;
/** Roughly what an event takes in memory, beside its row. */
const EVENT_BYTES = 100;

/** Hands a log's events from a driver's callbacks to the engine, with backpressure. */
export class LogQueue {
  private events: LogEvent[] = [];
  private bytes = 0;
  private failure?: Error;
  private wake?: () => void;

  constructor(private readonly socket: Socket) {}

  readonly push = (event: LogEvent): void => {
    if (this.failure) return;
    this.events.push(event);
    this.bytes += EVENT_BYTES + (event.kind === 'row' ? (event.row?.length ?? 0) : 0);
    if (this.bytes > MOST_BYTES) this.socket.pause();
    this.wake?.();
  };

  /** Ends the stream after the events that came before. Later ones are dropped. */
  fail(error: Error): void {
    this.failure ??= error;
    this.socket.resume();
    this.wake?.();
  }

  throwIfFailed(): void {
    if (this.failure) throw this.failure;
  }

  async next(waitMs: number): Promise<LogEvent[]> {
    if (this.events.length === 0 && !this.failure) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(() => this.wake?.(), waitMs);
        this.wake = (): void => {
          this.wake = undefined;
          clearTimeout(timer);
          resolve();
        };
      });
    }
    const { events } = this;
    if (events.length === 0) this.throwIfFailed();
    [this.events, this.bytes] = [[], 0];
    this.socket.resume();
    return events;
  }
}
