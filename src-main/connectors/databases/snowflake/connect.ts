import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { Connection, ConnectionOptions } from 'snowflake-sdk';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { optionalPackage } from '../../kit/optional-package.ts';
import { qualified, resolved } from './dialect.ts';
import { loginError } from './errors.ts';
import type { Settings } from './index.ts';

/** The only way in which the SDK may be loaded. */
export async function loadSdk(): Promise<typeof import('snowflake-sdk')> {
  // Otherwise it asks the metadata addresses of three clouds where it runs, as soon as it is imported.
  process.env.SNOWFLAKE_DISABLE_PLATFORM_DETECTION = 'true';
  const { default: sdk } = await optionalPackage(
    () => import('snowflake-sdk'),
    'Snowflake needs its SDK',
    'npm install snowflake-sdk@3.5',
  );
  // Otherwise it writes to the console, and to a file in the working directory.
  sdk.configure({ logLevel: 'OFF' });
  return sdk;
}

/** The driver takes a key only as unencrypted PKCS #8. */
function privateKeyIn(file: string, passphrase = ''): string {
  let key: Buffer;
  try {
    key = readFileSync(file);
  } catch (cause) {
    throw new DataPortalError('not-found', `The private key file ${file} cannot be read.`, { cause });
  }
  try {
    return createPrivateKey({ key, passphrase }).export({ format: 'pem', type: 'pkcs8' }).toString();
  } catch (cause) {
    const problem = key.includes('ENCRYPTED')
      ? 'is encrypted, and its passphrase is missing or wrong'
      : 'holds no private key in PEM form';
    throw new DataPortalError('login', `The file ${file} ${problem}.`, { cause });
  }
}

export function connectionOptions(settings: Settings): ConnectionOptions {
  const { account, user, password, privateKeyFile, privateKeyPassphrase } = settings;
  if (password === undefined && privateKeyFile === undefined)
    throw new DataPortalError('usage', 'The Snowflake connection needs a password or a private key file.');
  const exact = (name?: string): string | undefined => name && qualified(resolved(name));
  return {
    account,
    username: user,
    application: 'DataPortal',
    ...(privateKeyFile === undefined
      ? { password }
      : { authenticator: 'SNOWFLAKE_JWT', privateKey: privateKeyIn(privateKeyFile, privateKeyPassphrase) }),
    database: exact(settings.database),
    schema: exact(settings.schema ?? 'PUBLIC'),
    warehouse: exact(settings.warehouse),
    role: exact(settings.role),
    // A session that waits for a long load would expire. A mistyped account would be tried for minutes.
    clientSessionKeepAlive: true,
    sfRetryMaxLoginRetries: 1,
  };
}

export async function connect(settings: Settings): Promise<Connection> {
  const options = connectionOptions(settings);
  const sdk = await loadSdk();
  try {
    return await new Promise((resolve, reject) => {
      const connection = sdk.createConnection(options);
      connection.connect((error) => (error ? reject(error) : resolve(connection)));
    });
  } catch (error) {
    throw loginError(error, settings.account);
  }
}
