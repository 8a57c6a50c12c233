import { z } from 'zod';
import { version } from '../../../package.json';
import {
  adHocSchema,
  allParametersSchema,
  commonSchema,
  followSchema,
  replySchema,
  RUNS_PATH,
  storedSchema,
  TRANSFER_PATH,
} from './protocol.ts';

type Json = Record<string, unknown>;

function schemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema, ...json } = z.toJSONSchema(schema, { io: 'input' });
  return json;
}

const reference = (name: string): Json => ({ $ref: `#/components/schemas/${name}` });

function queryParameters(schema: z.ZodObject): Json[] {
  return Object.entries(schemaOf(schema).properties ?? {}).map(([name, property]) => {
    const { title, description, ...rest } = property as { title: string; description: string };
    return { name, in: 'query', description: `${title}. ${description}`, schema: rest };
  });
}

function responses(descriptions: Record<number, string>): Json {
  const content = { 'application/json': { schema: reference('Reply') } };
  return Object.fromEntries(
    Object.entries(descriptions).map(([code, description]) => [code, { description, content }]),
  );
}

const outcomes = {
  200: 'The whole transfer is in the destination.',
  202: 'The run has not ended. `url` follows or cancels it.',
  400: 'A parameter is missing, repeated, unknown or wrong. The message names it.',
  404: 'There is no such definition or run.',
  409: 'The run would destroy something without a permission (see `effects`), or was cancelled.',
  422: 'A value, a key or a column does not fit the destination.',
  423: 'The destination is in use.',
  500: 'The run failed for another reason.',
  502: 'The source or the destination could not be reached, or refused its login or name.',
  503: 'The queue is full, or the run was interrupted. Trying again may work.',
};

const refusals = {
  401: 'The login is missing or wrong.',
  403: 'The user may not run this, or the request came through a browser from another site.',
  413: 'The body is too large.',
  415: 'The body is neither a form nor JSON.',
  429: 'Too many logins failed. `Retry-After` says how long to wait.',
};

/** The HTTP API, from the schemas that check requests and type replies. */
export function openApiDocument(): Json {
  const transfer = { security: [{}, { basic: [] }], responses: responses({ ...outcomes, ...refusals }) };
  const body = { schema: { anyOf: [reference('StoredTransfer'), reference('AdHocTransfer')] } };
  const declared = z.string().describe('A parameter that the definition declares.');
  return {
    openapi: '3.1.0',
    info: {
      title: 'DataPortal listener',
      version,
      description:
        'Starts transfers. Give either `TransferDef` with the parameters that the definition declares, or a source and a destination. Names go in any letter case, and an empty parameter counts as omitted.',
    },
    servers: [{ url: 'http://localhost:8281' }, { url: 'https://localhost:8481' }],
    paths: {
      [TRANSFER_PATH]: {
        get: {
          operationId: 'transferByUrl',
          summary: 'Run a transfer. Without parameters, the form.',
          parameters: queryParameters(allParametersSchema),
          ...transfer,
        },
        post: {
          operationId: 'transfer',
          summary: 'Run a transfer',
          requestBody: {
            required: true,
            content: { 'application/json': body, 'application/x-www-form-urlencoded': body },
          },
          ...transfer,
        },
      },
      [`${RUNS_PATH}/{token}`]: {
        parameters: [
          {
            name: 'token',
            in: 'path',
            required: true,
            description: "The end of a reply's `url`.",
            schema: { type: 'string' },
          },
          ...queryParameters(followSchema),
        ],
        get: { operationId: 'followRun', summary: 'Follow a run', responses: responses(outcomes) },
        delete: {
          operationId: 'cancelRun',
          summary: 'Cancel a run',
          responses: responses({
            200: 'The run is cancelled, and the destination is as it was.',
            202: 'The run is still stopping, or goes on for other requests that share it.',
            404: 'There is no such run.',
            409: 'The run ended otherwise. The reply says how.',
          }),
        },
      },
    },
    components: {
      securitySchemes: { basic: { type: 'http', scheme: 'basic' } },
      schemas: {
        StoredTransfer: schemaOf(storedSchema.extend(commonSchema.shape).catchall(declared)),
        AdHocTransfer: schemaOf(adHocSchema.extend(commonSchema.shape).strict()),
        Reply: schemaOf(replySchema),
      },
    },
  };
}
