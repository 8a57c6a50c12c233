import { Duplex } from 'node:stream';

/** An SSH channel with the members of a `net.Socket` that the drivers, TLS and the watch for silence use. */
export class TunnelSocket extends Duplex {
  bytesRead = 0;
  bytesWritten = 0;

  constructor(
    private readonly channel: Duplex,
    /** Node checks a certificate against this where the driver gives no name. */
    readonly _host: string,
  ) {
    super({ allowHalfOpen: false });
    channel.pause();
    channel.on('data', (chunk: Buffer) => {
      this.bytesRead += chunk.length;
      if (!this.push(chunk)) channel.pause();
    });
    channel.on('end', () => this.push(null));
    channel.on('error', (error) => this.destroy(error));
    // What the server said last is still to be read.
    channel.on('close', () =>
      this.readableEnded ? this.destroy() : this.once('end', () => this.destroy()).push(null),
    );
  }

  /** It is connected already. */
  connect(): this {
    process.nextTick(() => this.emit('connect'));
    return this;
  }

  setNoDelay(): this {
    return this;
  }

  setKeepAlive(): this {
    return this;
  }

  override _read(): void {
    this.channel.resume();
  }

  override _write(chunk: Buffer, _encoding: BufferEncoding, done: (error?: Error | null) => void): void {
    this.bytesWritten += chunk.length;
    this.channel.write(chunk, done);
  }

  override _final(done: () => void): void {
    this.channel.end();
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    // A channel closes only once its data is taken.
    this.channel.removeAllListeners('data').resume().destroy();
    done(error);
  }
}
