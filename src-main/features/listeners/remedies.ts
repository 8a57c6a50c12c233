import type { Permission } from '../../../src-shared/effects.ts';
import { permissionLabels } from '../../../src-shared/permissions.ts';
import { type Advised, type Remedy, type RemedyOption, withRemedies } from '../../../src-shared/remedies.ts';
import { permissionParameters } from './protocol.ts';

/** The permissions that the owner can give to every ad-hoc transfer, and the command that does so. */
const policyCommands: Partial<Record<Permission, string>> = {
  replaceExisting: 'dataportal listeners set --replace-existing',
  removeOthers: 'dataportal listeners set --remove-others',
};

const isPermission = (option: RemedyOption): option is Permission => option in permissionParameters;

/** Only an ad-hoc transfer's permissions have URL parameters. All else is part of a stored definition. */
function adviceOn({ option }: Remedy, isStored: boolean): string {
  if (!isPermission(option))
    return isStored
      ? "the definition's owner must set that"
      : 'that takes a stored definition, whose owner must set it';
  const label = permissionLabels[option];
  if (isStored) return `the definition's owner must store it with "${label}" on`;
  const command = policyCommands[option];
  const byPolicy = command ? `, or have the owner turn on "${label}" in the Listeners tab or run "${command}"` : '';
  return `add ${permissionParameters[option]}=true${byPolicy}`;
}

/** An error's or a note's message, with how a listener's caller gets each remedy. */
export function withParameters(advice: Advised, isStored: boolean): string {
  return withRemedies(advice, (remedies) => [...new Set(remedies.map((each) => adviceOn(each, isStored)))].join('; '));
}
