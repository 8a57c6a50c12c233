import { type Permissions, permissions } from '../../../../src-shared/effects.ts';
import { vendors } from '../ad-hoc.ts';
import type { Parameters } from '../parameters.ts';
import { type ParameterInfo, permissionParameters } from '../protocol.ts';
import { type Html, html } from './html.ts';

/** What one form is filled in with. */
export interface Filling {
  /** Makes the ids of its fields differ from the other form's. */
  form: string;
  values: Parameters;
  /** The passwords that came with the request, and that the listener still has. */
  held: string[];
}

export function valueOf({ values }: Filling, name: string): string {
  return [...values].find(([given]) => given.toLowerCase() === name.toLowerCase())?.[1] ?? '';
}

export function labelled(info: ParameterInfo, { form }: Filling, control: (attributes: Html) => Html): Html {
  const { name, title, description, required } = info;
  const id = `${form}-${name}`;
  const attributes = html`id="${id}" name="${name}" aria-describedby="${id}-help" ${required && 'required'}`;
  return html`<label for="${id}">${title} <code>(${name})</code>${required && html` <b>*</b>`}</label>
    ${control(attributes)}
    <small id="${id}-help">${description}</small>`;
}

type Choice = [value: string, label: string];

/** A value that is none of the choices stays as it was sent, so that the form shows what it would submit. */
function select(attributes: Html, choices: Choice[], given: string): Html {
  const chosen = choices.find(([value]) => value.toLowerCase() === given.toLowerCase());
  const options = (chosen ? choices : [...choices, [given, given]]).map(
    ([value, label]) =>
      html`<option value="${value}" ${value === (chosen?.[0] ?? given) && 'selected'}>${label}</option>`,
  );
  return html`<select ${attributes}>
    ${options}
  </select>`;
}

function choicesOf(name: string, defaults: Permissions): Choice[] | undefined {
  const plain = (...values: string[]): Choice[] => values.map((value) => [value, value]);
  if (name === 'DSProtocol') return [['', 'Default (http)'], ...plain('http', 'https')];
  const permission = permissions.find((each) => permissionParameters[each] === name);
  if (permission) return [['', `Default (${defaults[permission] ?? false})`], ...plain('false', 'true')];
  if (name !== 'DestDBVendorType') return undefined;
  // Aliases of one word are only other spellings of an id. The others are the names that existing scripts send.
  const names = vendors.flatMap(({ aliases }) => aliases.filter((alias) => /\W/.test(alias)));
  return [
    ['', 'Choose…'],
    ...vendors.map(({ id, label, untried }): Choice => [
      id,
      `${label} (${id})${untried?.roles.includes('destination') ? `, never tested against ${untried.system} itself` : ''}`,
    ]),
    ...plain(...names),
  ];
}

export function field(info: ParameterInfo, filling: Filling, defaults: Permissions = {}): Html {
  const value = valueOf(filling, info.name);
  const choices = choicesOf(info.name, defaults);
  const placeholder = filling.held.includes(info.name) && 'As it was sent';
  return labelled(info, filling, (attributes) => {
    if (choices) return select(attributes, choices, value);
    // The last value keeps a browser from filling one saved password into all three fields.
    return info.format === 'password'
      ? html`<input type="password" ${attributes} placeholder="${placeholder}" autocomplete="new-password" />`
      : html`<input ${attributes} value="${value}" autocapitalize="off" spellcheck="false" />`;
  });
}
