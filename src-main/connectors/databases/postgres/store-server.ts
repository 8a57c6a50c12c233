import pg from 'pg';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { validate } from '../../../../src-shared/validate.ts';
import type { StoreServer } from '../../../platform/store/postgres/connection.ts';
import { connectError } from '../../kit/network.ts';
import { postgres } from './index.ts';
import { connectTo } from './login.ts';

/** The server of a shared store. Its URL and its encryption mean the same as those of a source. */
export function storeServer(url: string): StoreServer {
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw new DataPortalError('usage', "A shared store's URL is postgres://user:password@host:port/database.");
  const given = postgres.parse(url) as Record<string, string>;
  const settings = validate(postgres.fields, postgres.complete?.(given), "The store's URL");
  const place = postgres.format(settings);
  settings.password ??= process.env.PGPASSWORD;
  return {
    place,
    connect: (config) => connectTo(settings, `the store ${place}`, { ...config }),
    explain(cause) {
      if (cause instanceof DataPortalError) return cause;
      if (!(cause instanceof pg.DatabaseError)) return connectError(cause, `the store ${place}`);
      return new DataPortalError('failed', `The store ${place} cannot be used: ${toFailure(cause).message}.`, {
        cause,
      });
    },
  };
}
