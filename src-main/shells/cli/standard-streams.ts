// `-` as an end of a transfer. A private file stands in for the stream, so no connector ever touches the process's own.
import { createReadStream, createWriteStream, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { type Transfer, usesMode } from '../../../src-shared/transfer.ts';
import { findConnector } from '../../connectors/endpoints.ts';
import { STANDARD_STREAM } from '../../connectors/kit/options.ts';
import type { Connections } from '../../engine/connector.ts';
import { printBytes, reserveStandardOutput } from './output.ts';

const isStream = ({ settings }: Endpoint): boolean => settings.path === STANDARD_STREAM;

const usage = (message: string): DataPortalError => new DataPortalError('usage', message);

function checkOutput(transfer: Transfer): void {
  const { from, to } = transfer;
  if (usesMode(transfer, 'incremental') || findConnector(from.connector).feed)
    throw usage('Standard output cannot remember what earlier runs wrote. Give a file or a database.');
  const { signature, sheets, label } = findConnector(to.connector);
  if (process.stdout.isTTY && (signature ?? sheets ?? to.settings.gzip))
    throw usage(`That ${label} output is not text. Redirect it to a file, or pipe it into a program.`);
}

export class StandardStreams {
  readonly connections: Connections;
  readonly #folder = mkdtempSync(join(tmpdir(), 'dataportal-'));
  #input?: Promise<Endpoint>;
  #output?: string;

  /** Undefined where neither end is a stream. */
  static of(transfer: Transfer, inner: Connections): StandardStreams | undefined {
    if (isStream(transfer.to)) {
      reserveStandardOutput();
      checkOutput(transfer);
    }
    if (isStream(transfer.from) && process.stdin.isTTY)
      throw usage('Standard input is the terminal. Pipe a file in, or give its path.');
    return isStream(transfer.from) || isStream(transfer.to) ? new StandardStreams(inner) : undefined;
  }

  private constructor(inner: Connections) {
    process.once('exit', () => rmSync(this.#folder, { recursive: true, force: true }));
    this.connections = {
      ...inner,
      // Types come from all the rows, and a run may start again, so the input is kept.
      openSource: async (from, signal) =>
        inner.openSource(isStream(from) ? await (this.#input ??= this.#keepInput(from, signal)) : from, signal),
      openDestination: (to, signal) => {
        if (!isStream(to)) return inner.openDestination(to, signal);
        this.#output = this.#pathFor('stdout', to);
        return inner.openDestination({ ...to, settings: { ...to.settings, path: this.#output } }, signal);
      },
    };
  }

  /** Called after a run that succeeded, so a reader gets all of the rows or none. */
  async deliver(): Promise<void> {
    if (this.#output !== undefined && existsSync(this.#output)) await printBytes(createReadStream(this.#output));
  }

  #pathFor(name: string, { connector }: Endpoint): string {
    return join(this.#folder, name + (findConnector(connector).extensions[0] ?? ''));
  }

  async #keepInput(from: Endpoint, signal: AbortSignal): Promise<Endpoint> {
    const path = this.#pathFor('stdin', from);
    await pipeline(process.stdin, createWriteStream(path), { signal }).catch((cause: unknown) => {
      const message = `Standard input cannot be kept in ${tmpdir()}: ${toFailure(cause).message}.`;
      throw new DataPortalError('failed', message, { cause });
    });
    return { ...from, settings: { ...from.settings, path } };
  }
}
