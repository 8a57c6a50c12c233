import type { z } from 'zod';
import type { DefinitionSummary } from '../../../../src-shared/definitions.ts';
import type { Permissions } from '../../../../src-shared/effects.ts';
import type { AdHocPolicy } from '../../../../src-shared/listeners.ts';
import { groupedByKey } from '../../../../src-shared/objects.ts';
import type { Parameter } from '../../../../src-shared/transfer.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { randomToken } from '../../../platform/tokens.ts';
import { namesDefinition } from '../gate.ts';
import type { Parameters } from '../parameters.ts';
import {
  describeParameters,
  destinationSchema,
  loginSchema,
  OPENAPI_PATH,
  permissionSchema,
  sourceSchema,
  storedSchema,
  SUBMISSION_FIELD,
  TRANSFER_PATH,
} from '../protocol.ts';
import { settable } from '../stored.ts';
import { field, type Filling, labelled, valueOf } from './fields.ts';
import { type Html, html } from './html.ts';
import { notice, page } from './layout.ts';

/** A request that started nothing, to be corrected or confirmed. */
export interface Refill {
  /** Without the passwords. */
  values: Parameters;
  held: string[];
  /** Where its form is sent. */
  action: string;
  message: string;
  confirming: boolean;
}

type Form = Filling & { action: string };

function group(legend: string, schema: z.ZodObject, form: Form, defaults?: Permissions): Html {
  const fields = describeParameters(schema).map((info) => html`<div>${field(info, form, defaults)}</div>`);
  return html`<fieldset>
    <legend>${legend}</legend>
    <div class="fields">${fields}</div>
  </fieldset>`;
}

/** Lets the listener tell a double click from a second request for the same transfer. */
function submissionField(): Html {
  return html`<input type="hidden" name="${SUBMISSION_FIELD}" value="${randomToken()}" autocomplete="off" />`;
}

function adHocForm(form: Form, { open, replaceExisting, removeOthers }: AdHocPolicy): Html {
  const defaults = { replaceExisting: replaceExisting || removeOthers, removeOthers };
  const login = open ? 'Login (not needed on this listener)' : 'Login (a user who is allowed ad-hoc transfers)';
  return html`<section aria-labelledby="ad-hoc">
    <h2 id="ad-hoc">Transfer with explicit parameters</h2>
    <p class="hint">Each parameter's name in a URL is in parentheses. Those with * are required.</p>
    <form method="post" action="${form.action}">
      ${group('Source', sourceSchema, form)} ${group('Destination', destinationSchema, form)}
      ${group('What the run may destroy', permissionSchema, form, defaults)} ${group(login, loginSchema, form)}
      ${submissionField()}
      <button class="main">Transfer</button>
    </form>
  </section>`;
}

const typeTitles: Record<Parameter['type'], string> = { text: 'Text', number: 'Number', date: 'Date' };

/** One field for each name that any definition declares. */
function declaredFields(definitions: DefinitionSummary[], form: Form): Html[] {
  const declared = definitions.flatMap(({ name, parameters }) =>
    settable(parameters).map((parameter) => ({ name, parameter })),
  );
  const byName = groupedByKey(declared, ({ parameter }) => parameter.name.toLowerCase());
  return Array.from(byName, ([key, group]) => {
    const [{ parameter }, uses] = [group[0], group.map(({ name }) => name)];
    const description = `For ${nameList(uses, 3)}. It needs a value, unless the definition makes it optional.`;
    const info = { name: parameter.name, title: typeTitles[parameter.type], description, required: false };
    return html`<div data-declared="${key}">${field(info, form)}</div>`;
  });
}

function storedForm(form: Form, definitions: DefinitionSummary[]): Html {
  const chosen = valueOf(form, 'TransferDef').trim();
  const options = definitions.map(({ name, parameters }) => {
    const declares = parameters.map((parameter) => parameter.name.toLowerCase()).join(' ');
    return html`<option value="${name}" data-declares="${declares}" ${name === chosen && 'selected'}>${name}</option>`;
  });
  const none = definitions.length === 0;
  const select = (attributes: Html): Html =>
    html`<select ${attributes}>
      <option value="">${none ? 'None is stored yet' : 'Choose…'}</option>
      ${options}
    </select>`;
  return html`<section aria-labelledby="stored">
    <h2 id="stored">Run a stored definition</h2>
    <form method="post" action="${form.action}">
      <div class="fields">
        ${describeParameters(storedSchema).map((info) => html`<div>${labelled(info, form, select)}</div>`)}
        ${declaredFields(definitions, form)}
      </div>
      ${group('Login (for a "Password Required" definition)', loginSchema, form)} ${submissionField()}
      <button class="main" ${none && 'disabled'}>Transfer</button>
    </form>
  </section>`;
}

const examples = [
  'TransferDef=Nightly',
  'DSHost=hub:8280&DSName=Sales&DestDBVendorType=postgres&DestHost=db1&DestDB=sales&DestUser=loader&DestPassword=…',
].map((query) => html`<pre>${TRANSFER_PATH}?${query}</pre>`);

const guide = html`<section aria-labelledby="guide">
  <h2 id="guide">The same by URL</h2>
  <p>Send the parameters by GET, or by POST as a form or as JSON, in any order and letter case.</p>
  ${examples}
  <p>
    A program waits for the end and gets JSON, with status 200 only after a success. With <code>Wait=false</code> it
    gets a URL at once, to follow or cancel the run. The <a href="${OPENAPI_PATH}">OpenAPI description</a> has the rest.
  </p>
</section>`;

/** Both forms or, for a refill, the one that it belongs to. */
export function formPage(definitions: DefinitionSummary[], policy: AdHocPolicy, refill?: Refill): string {
  const isStored = refill !== undefined && namesDefinition(refill.values);
  const blank = { values: new Map<string, string>(), held: [], action: TRANSFER_PATH };
  const upper = adHocForm({ ...((!isStored && refill) || blank), form: 'explicit' }, policy);
  const lower = storedForm({ ...((isStored && refill) || blank), form: 'stored' }, definitions);
  if (!refill) return page('Transfer', html`${upper} ${lower} ${guide}`);
  const [tone, title] = refill.confirming
    ? (['wary', 'Confirm this transfer'] as const)
    : (['bad', 'Nothing was started'] as const);
  return page(
    title,
    html`<div role="alert">${notice(tone, title, refill.message)}</div>
      ${isStored ? lower : upper} ${guide}`,
  );
}
