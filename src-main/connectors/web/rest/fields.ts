import { z } from 'zod';
import { columnsField } from '../../kit/json/fields.ts';
import { option, wholeNumber } from '../../kit/options.ts';
import { caFileField, field } from '../../kit/server-fields.ts';

/** Query parameters that are, by their name, a credential. */
export const SECRET_NAME =
  /^((api|access|auth|subscription|client)[-_]?)?(key|token|secret)$|^(password|sig|signature)$/i;

const text = z.string().optional();
const webUrl = z
  .string()
  .trim()
  .refine((url) => /^https?:\/\//i.test(url) && URL.canParse(url), {
    error: 'start it with https:// or http://',
    abort: true,
  })
  .refine((url) => !/^[^/]*\/\/[^/?#]*@/.test(url), 'give its login as User Name and Password')
  .refine(
    (url) => ![...new URL(url).searchParams.keys()].some((name) => SECRET_NAME.test(name)),
    'move its key to Secret Parameters, where it is stored encrypted',
  )
  .optional();

/** What to ask for, and how to read the replies. A query can set these, and no others. */
export const requestFields = z.object({
  url: field(webUrl, { label: 'URL', placeholder: 'https://api.example.com/v1/orders' }),
  method: option(z.enum(['GET', 'POST']).default('GET'), { label: 'Method' }),
  body: option(text, { label: 'Body', help: 'JSON or a form, for POST.' }),
  records: option(text, {
    label: 'Path to the Records',
    placeholder: 'data.items',
    help: 'Not needed when the reply is a list, or holds only one. "$" is the reply itself.',
  }),
  paging: option(z.enum(['link', 'cursor', 'page', 'offset', 'none']).default('link'), { label: 'Paging' }),
  next: option(text, {
    label: 'Path to the Next Link or Cursor',
    placeholder: 'meta.next_cursor',
    help: 'Not needed for a Link header or a usual name.',
  }),
  pageParameter: option(text, {
    label: 'Paging Parameter',
    help: 'Takes the cursor, page or offset. By default it is called just that.',
  }),
  firstPage: option(wholeNumber(0, 999_999_999).optional(), {
    label: 'First Page',
    help: 'By default, 1 for pages and 0 for offsets.',
  }),
  columns: columnsField,
});
export type Request = z.output<typeof requestFields>;

const { url, ...reading } = requestFields.shape;
export const fields = z.object({
  url,
  token: field(text, { label: 'Bearer Token', secret: true }),
  user: field(text, { label: 'User Name', help: 'For Basic authentication.' }),
  password: field(text, { label: 'Password', secret: true }),
  ...reading,
  headers: field(text, {
    label: 'Headers',
    help: '"Name: value", or a JSON object for several.',
    secret: true,
    advanced: true,
  }),
  secretParameters: field(text, {
    label: 'Secret Parameters',
    help: 'Added to the query, as in api_key=1234.',
    secret: true,
    advanced: true,
  }),
  tokenUrl: field(webUrl, { label: 'OAuth Token URL', help: 'For the client credentials grant.', advanced: true }),
  scope: field(text, { label: 'OAuth Scope', advanced: true }),
  clientId: field(text, { label: 'OAuth Client ID', advanced: true }),
  clientSecret: field(text, { label: 'OAuth Client Secret', secret: true, advanced: true }),
  allowedUrls: field(text, {
    label: 'Allowed URLs',
    help: 'Base URLs, separated by spaces. No request, link or redirect may leave them.',
    advanced: true,
  }),
  caFile: caFileField,
});
export type Settings = z.output<typeof fields>;
