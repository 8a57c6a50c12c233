/** The protocol's parameters, and any that a stored definition declares. */
export interface TransferParameters {
  /** The name of a stored definition. */
  TransferDef?: string;
  /** The Portal, as `host:port`. */
  DSHost?: string;
  DSName?: string;
  DSUser?: string;
  DSPassword?: string;
  /** Default: `http`. */
  DSProtocol?: 'http' | 'https';
  /** A vendor's id, such as `postgres`, or another name for it. */
  DestDBVendorType?: string;
  DestHost?: string;
  DestInitialDB?: string;
  /** The database, or a file's name in the listener's folder. */
  DestDB?: string;
  DestUser?: string;
  DestPassword?: string;
  /** Allows overwriting tables that are in the way, though this source did not write them. */
  ReplaceExisting?: boolean;
  /** Also removes every other table from the schemas that the transfer writes. */
  RemoveOthers?: boolean;
  /** Allows losing the values of columns that someone added to the copy. */
  DropColumns?: boolean;
  /** Allows a source whose tables are all empty to empty the copy. */
  AllowEmpty?: boolean;
  [declared: string]: string | number | boolean | undefined;
}

/**
 * What to transfer: a stored definition, or a source and a destination.
 *
 * @example
 * new TransferDefinition('Nightly').set('StartDate', '2026-01-01');
 * new TransferDefinition({ DSHost: 'portal:8280', DSName: 'Shop', DestDBVendorType: 'sqlite', DestDB: 'shop.db' });
 */
export class TransferDefinition {
  /** By lower-case name. Private, so that logging the object shows no password. */
  readonly #parameters = new Map<string, [name: string, value: string]>();

  constructor(definition: string | TransferParameters = {}) {
    const parameters = typeof definition === 'string' ? { TransferDef: definition } : definition;
    for (const [name, value] of Object.entries(parameters)) this.set(name, value);
  }

  /** Sets a parameter, named in any letter case. `undefined` removes it. */
  set<Name extends keyof TransferParameters & string>(name: Name, value: TransferParameters[Name]): this {
    if (value === undefined) this.#parameters.delete(name.toLowerCase());
    else this.#parameters.set(name.toLowerCase(), [name, String(value)]);
    return this;
  }

  get(name: string): string | undefined {
    return this.#parameters.get(name.toLowerCase())?.[1];
  }

  /** Every parameter that is set, passwords included. */
  parameters(): Record<string, string> {
    return Object.fromEntries(this.#parameters.values());
  }
}
