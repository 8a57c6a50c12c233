import { resolve } from 'node:path';
import type { Command } from 'commander';
import { type AdHocPolicy, policyLabels } from '../../../../src-shared/listeners.ts';
import { command, commandGroup } from '../options.ts';
import { columns, type JsonOption, report, say } from '../output.ts';
import { addServerCommand } from '../server-command.ts';
import { withStore } from '../with-store.ts';

const titles = { http: 'HTTP listener', ssl: 'SSL listener' };

function policyRows({ open, replaceExisting, removeOthers, fileFolder, portalCertificates }: AdHocPolicy): string[][] {
  return [
    [policyLabels.open, open ? 'yes' : 'no'],
    [policyLabels.replaceExisting, replaceExisting || removeOthers ? 'yes' : 'no'],
    [policyLabels.removeOthers, removeOthers ? 'yes' : 'no'],
    ['Folder for file destinations', fileFolder],
    ['Portal certificates', portalCertificates || 'the usual authorities'],
  ];
}

async function show(options: JsonOption): Promise<void> {
  const { listenerSwitches } = await import('../../../features/listeners/switches.ts');
  const { readPolicy } = await import('../../../features/listeners/policy.ts');
  const all = await withStore(async (store) => {
    const { http, ssl } = listenerSwitches(store);
    return { http: await http.view(), ssl: await ssl.view(), adHoc: await readPolicy(store) };
  });
  const servers = (['http', 'ssl'] as const).map((name) => {
    const { on, address, port } = all[name];
    return [titles[name], `${on ? 'on' : 'off'}, port ${port} of ${address}`];
  });
  report(options, all, columns([...servers, ...policyRows(all.adHoc)]));
}

async function set(options: JsonOption & Partial<AdHocPolicy>): Promise<void> {
  const { open, fileFolder, portalCertificates } = options;
  const { replaceExisting, removeOthers } = (await import('../rules.ts')).readPermissions(options);
  const paths = {
    fileFolder: fileFolder && resolve(fileFolder),
    portalCertificates: portalCertificates && resolve(portalCertificates),
  };
  const { savePolicy } = await import('../../../features/listeners/policy.ts');
  const adHoc = await withStore((store) => savePolicy(store, { open, replaceExisting, removeOthers, ...paths }));
  report(options, { adHoc }, columns(policyRows(adHoc)));
}

async function url(name: string, options: JsonOption): Promise<void> {
  const { listenerSwitches, triggerUrl } = await import('../../../features/listeners/switches.ts');
  const { url, passwordRequired, on } = await withStore(async (store) => {
    const switches = listenerSwitches(store);
    const on = (await switches.http.view()).on || (await switches.ssl.view()).on;
    return { ...(await triggerUrl(store, switches, name)), on };
  });
  report(options, { url, passwordRequired }, [url]);
  if (options.json) return;
  if (passwordRequired) say("It needs the login of one of the definition's users.");
  if (!on) say('Both listeners are saved as off. Turn one on with "dataportal listeners http --on".');
}

export function addListeners(program: Command): void {
  const group = commandGroup(program, 'listeners', 'let URLs, forms and programs start transfers', [
    'dataportal listeners ssl --on --address 0.0.0.0',
    'dataportal listeners url nightly',
    'dataportal listeners set --open --replace-existing',
  ]);
  command(group, 'show', 'show the saved settings', true).action(show);
  for (const name of ['http', 'ssl'] as const) {
    addServerCommand(group, name, `show or change the ${titles[name]}`, {
      title: `The ${titles[name]}`,
      secure: name === 'ssl',
      pick: async (store) => (await import('../../../features/listeners/switches.ts')).listenerSwitches(store)[name],
    });
  }
  command(group, 'set', 'say what requests with explicit parameters may do, on both listeners')
    .option('--open', 'allow them without a login')
    .option('--no-open', 'require a user who is allowed ad-hoc transfers (the default)')
    .option('--replace-existing', "overwrite others' tables that are in the way, unless the request says no")
    .option('--no-replace-existing', 'only when the request says ReplaceExisting=true (the default)')
    .option('--remove-others', "also remove the destination's other tables, unless the request says no")
    .option('--no-remove-others', 'only when the request says RemoveOthers=true (the default)')
    .option('--file-folder <FOLDER>', 'where their file destinations must lie; "" for the default')
    .option('--portal-certificates <FILE>', 'the certificates to trust for DSProtocol=https; "" for the usual ones')
    .action(set);
  command(group, 'url <DEFINITION>', 'print the URL that runs a stored definition').action(url);
}
