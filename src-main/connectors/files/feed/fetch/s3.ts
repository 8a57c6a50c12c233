import type { Readable } from 'node:stream';
import type { S3ClientConfig, _Object } from '@aws-sdk/client-s3';
import { DataPortalError } from '../../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../../src-shared/server.ts';
import { connectError } from '../../../kit/network.ts';
import type { S3Settings } from '../fields.ts';
import { chooses } from '../folder.ts';
import { type Remote, type RemoteFile, SILENCE_MS, byAge } from './remote.ts';

type Sdk = [typeof import('@aws-sdk/client-s3'), typeof import('@aws-sdk/credential-providers')];

async function loadSdk(): Promise<Sdk> {
  // Otherwise each run on Node 20 prints a notice about the SDK's future versions.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  try {
    return await Promise.all([import('@aws-sdk/client-s3'), import('@aws-sdk/credential-providers')]);
  } catch (cause) {
    const command = 'npm install @aws-sdk/client-s3 @aws-sdk/credential-providers';
    throw new DataPortalError('failed', `S3 needs Amazon's SDK. Where DataPortal is installed, run: ${command}`, {
      cause,
    });
  }
}

async function requestHandler({
  proxy,
  proxyUser,
  proxyPassword = '',
}: S3Settings): Promise<S3ClientConfig['requestHandler']> {
  const timeouts = { connectionTimeout: CONNECT_TIMEOUT_MS, socketTimeout: SILENCE_MS };
  if (proxy === undefined) return timeouts;
  const url = new URL(proxy);
  if (proxyUser !== undefined)
    [url.username, url.password] = [encodeURIComponent(proxyUser), encodeURIComponent(proxyPassword)];
  const [{ HttpProxyAgent }, { HttpsProxyAgent }] = await Promise.all([
    import('http-proxy-agent'),
    import('https-proxy-agent'),
  ]);
  return { ...timeouts, httpAgent: new HttpProxyAgent(url), httpsAgent: new HttpsProxyAgent(url) };
}

/** The machine's own role is used only when it is asked for, since whoever edits a feed could otherwise borrow it. */
function credentials(
  settings: S3Settings,
  [, providers]: Sdk,
  clientConfig: S3ClientConfig,
): S3ClientConfig['credentials'] {
  const { accessKeyId, secretAccessKey, sessionToken, machineRole, roleArn, externalId } = settings;
  const keys = accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined;
  if (machineRole ? accessKeyId : !keys) {
    throw new DataPortalError('usage', "S3 needs either an access key ID with its secret, or this machine's role.");
  }
  const masterCredentials = keys ?? providers.fromNodeProviderChain();
  if (roleArn === undefined) return masterCredentials;
  const params = { RoleArn: roleArn, ExternalId: externalId, RoleSessionName: 'dataportal' };
  const { region, endpoint, requestHandler } = clientConfig;
  return providers.fromTemporaryCredentials({
    masterCredentials,
    params,
    clientConfig: { region, endpoint, requestHandler },
  });
}

function explain(error: unknown, where: string): DataPortalError {
  const { name, message, $metadata } = error as Error & { $metadata?: { httpStatusCode?: number } };
  const status = $metadata?.httpStatusCode;
  const fail = (kind: DataPortalError['kind'], text: string): DataPortalError =>
    new DataPortalError(kind, text, { cause: error });
  if (name === 'CredentialsProviderError') return fail('login', 'This machine has no AWS role or keys.');
  if (/^(InvalidAccessKeyId|InvalidClientTokenId|SignatureDoesNotMatch|ExpiredToken|InvalidToken)$/.test(name)) {
    return fail('login', `AWS refused the keys for ${where} (${name}).`);
  }
  if (status === undefined) return connectError(error, where);
  if (status === 301 || name === 'AuthorizationHeaderMalformed') return fail('usage', `${where} is in another region.`);
  if (status === 403) return fail('privilege', `Access to ${where} is denied: ${message.replace(/\.$/, '')}.`);
  if (status === 404) return fail('not-found', `${where} does not exist.`);
  if (status === 407) return fail('login', 'The proxy wants a user name and password, or others.');
  return fail(status === 412 ? 'interrupted' : 'failed', `${where} answered with status ${status} (${name}).`);
}

export async function openBucket(settings: S3Settings, abortSignal: AbortSignal): Promise<Remote> {
  const sdk = await loadSdk();
  const [{ S3Client, GetObjectCommand, HeadObjectCommand, paginateListObjectsV2 }] = sdk;
  const { region, endpoint, file, pattern } = settings;
  const [Bucket = '', ...folders] = settings.bucket
    .replace(/^s3:\/\//i, '')
    .split('/')
    .filter(Boolean);
  const Prefix = folders.map((folder) => `${folder}/`).join('');
  const config: S3ClientConfig = {
    region,
    endpoint,
    forcePathStyle: endpoint !== undefined,
    requestHandler: await requestHandler(settings),
    // Other makers' S3 servers do not all know the newer checksums.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
  };
  const client = new S3Client({ ...config, credentials: credentials(settings, sdk, config) });
  const label = `s3://${Bucket}/${Prefix}`;

  function remoteFile({ Key = '', Size: size, ETag: etag, LastModified: modified }: _Object): RemoteFile {
    const where = `s3://${Bucket}/${Key}`;
    async function* read(): AsyncGenerator<Buffer> {
      let bytes = 0;
      try {
        const { Body } = await client.send(new GetObjectCommand({ Bucket, Key, IfMatch: etag }), { abortSignal });
        for await (const chunk of Body as Readable as AsyncIterable<Buffer>) {
          bytes += chunk.length;
          yield chunk;
        }
      } catch (error) {
        if (bytes === 0) throw explain(error, where);
      }
      if (bytes !== size) throw new DataPortalError('interrupted', 'The download was cut short.');
    }
    return {
      name: Key.slice(Key.lastIndexOf('/') + 1),
      label: where,
      version: etag,
      modified: modified?.getTime(),
      read,
    };
  }

  async function list(): Promise<RemoteFile[]> {
    if (file !== undefined && !/[*?]/.test(file)) {
      // A login that may read one file need not be allowed to list the bucket.
      const head = await client.send(new HeadObjectCommand({ Bucket, Key: Prefix + file }), { abortSignal });
      return [remoteFile({ ...head, Key: Prefix + file, Size: head.ContentLength })];
    }
    const files: RemoteFile[] = [];
    for await (const { Contents = [] } of paginateListObjectsV2(
      { client },
      { Bucket, Prefix, Delimiter: '/' },
      { abortSignal },
    )) {
      files.push(...Contents.map(remoteFile).filter(({ name }) => chooses(file ?? pattern, name)));
    }
    return files.sort(byAge);
  }

  return {
    label,
    list: () => list().catch((error: unknown) => Promise.reject(explain(error, label + (file ?? '')))),
    close: () => Promise.resolve(client.destroy()),
  };
}
