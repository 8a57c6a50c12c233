import { type Advised, type Remedy, type RemedyOption, withRemedies } from '../../../src-shared/remedies.ts';

function shellWord(argument: string): string {
  return /^[\p{L}\p{N}_.:=-]+$/u.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`;
}

/** The option that gives a column a rule, as a shell takes it. */
function columnFlag({ table = 'TABLE', column = 'COLUMN' }: Partial<Remedy>, rule: string): string {
  const argument = `${table}.${/[.:"]/.test(column) ? `"${column.replaceAll('"', '""')}"` : column}:${rule}`;
  return `--column ${shellWord(argument)}`;
}

const flags: Record<RemedyOption, string | ((remedy: Partial<Remedy>) => string)> = {
  replaceExisting: '--replace-existing',
  removeOthers: '--remove-others',
  dropColumns: '--drop-columns',
  allowEmpty: '--allow-empty',
  mode: ({ value = 'MODE' }) => `--mode ${value}`,
  key: '--key',
  cursor: '--cursor',
  lookBack: '--look-back',
  trustCursor: '--trust-cursor',
  period: '--period',
  start: '--start',
  end: '--end',
  tables: '--table',
  query: '--query',
  toSchema: ({ value = 'NAME' }) => `--to-schema ${shellWord(String(value))}`,
  casts: ({ sourceType, value }) => `--cast ${shellWord(`${sourceType}=${value}`)}`,
  fromLog: ({ value }) => (value === false ? 'without --from-log' : '--from-log'),
  follow: '--follow',
  restructure: '--restructure',
  fireTriggers: '--fire-triggers',
  withCode: '--with-code',
  verify: ({ value }) => (value === false ? '--no-verify' : '--verify'),
  lockTimeoutSeconds: '--lock-timeout',
  resetWatermarks: '--reset-watermarks',
  parameters: ({ parameter }) => `--declare ${parameter?.name}:${parameter?.type}=`,
  values: ({ parameter }) => `--param ${parameter?.name}=VALUE`,
  allowedColumns: '"dataportal shares add" with --allow',
  type: (remedy) => columnFlag(remedy, `type=${remedy.value ?? 'TYPE'}`),
  ignore: (remedy) => columnFlag(remedy, 'ignore'),
  onMisfit: (remedy) => columnFlag(remedy, `on-misfit=${remedy.value}`),
  editDefinition: 'definitions edit',
  replaceDefinition: '--replace',
};

export function flagOf(remedy: Omit<Remedy, 'action'>): string {
  const flag = flags[remedy.option];
  return typeof flag === 'string' ? flag : flag(remedy);
}

/** An error's or a note's message, with the flags of its remedies. */
export function withFlags(advice: Advised): string {
  return withRemedies(advice, (remedies) =>
    remedies
      .map((remedy, at) => (remedies[at - 1]?.option === remedy.option ? `or ${remedy.value}` : flagOf(remedy)))
      .join(' '),
  );
}

/** A replacer for `JSON.stringify`: every failure and note gets the message that the command line prints. */
export function addingFlags(_name: string, value: unknown): unknown {
  const advice = value as Partial<Advised> | null | undefined;
  if (typeof advice?.message !== 'string' || !Array.isArray(advice.remedies)) return value;
  return { ...advice, message: withFlags(advice as Advised) };
}
