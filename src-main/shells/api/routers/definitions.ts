import { z } from 'zod';
import { definitionSchema } from '../../../../src-shared/definitions.ts';
import { permissions } from '../../../../src-shared/effects.ts';
import { endpointSchema } from '../../../../src-shared/endpoint.ts';
import { nameSchema, namesSchema } from '../../../../src-shared/names.ts';
import { addDefinition, editDefinition } from '../../../features/definitions/edit.ts';
import { exportDefinitions } from '../../../features/exchange/export.ts';
import { importDefinitions } from '../../../features/exchange/import.ts';
import { droppingSlots } from '../../../features/logs/slots.ts';
import type { Core } from '../../../features/runs/core.ts';
import { runCommand } from '../command-text.ts';
import { byName, procedure, router } from '../trpc.ts';

const byNames = z.object({ names: namesSchema });
/** Null for a definition that has none. */
const idSchema = z.string().nullable();
const grantedSchema = z.array(z.enum(permissions));
const storing = definitionSchema.extend({
  /** Default: as it is, and true for a new definition. */
  passwordRequired: z.boolean().optional(),
  loadedFrom: nameSchema.optional(),
  /** The id that `loadedFrom` had. Another definition that has taken its name since then is not edited. */
  loadedId: idSchema.optional(),
  replace: z.boolean().optional(),
  granted: grantedSchema.optional(),
});

async function changing<Result>(
  { store, engine, log }: Core,
  names: string[] | undefined,
  change: () => Promise<Result>,
): Promise<{ result: Result; slots: string[] }> {
  const outcome = await droppingSlots(store, () => Promise.resolve(engine), names, change);
  for (const sentence of outcome.slots) log.info(sentence);
  return outcome;
}

export const definitionsRouter = router({
  list: procedure.query(({ ctx }) => ctx.store.definitions.list()),

  /** Without secrets; `storedSecrets` says which are set. */
  get: procedure.input(byName).query(({ ctx, input }) => ctx.store.definitions.get(input.name)),

  /** The same, but null for an unknown name. */
  find: procedure.input(byName).query(async ({ ctx, input }) => (await ctx.store.definitions.find(input.name)) ?? null),

  /**
   * Changes the definition `loadedFrom` if `name` is the same, and otherwise makes a new one, which takes a name that is
   * in use only with `replace`. A secret that is left out of `settings` is taken from `loadedFrom` where `sameLogin` holds.
   * That definition's permissions do not follow it to another destination, unless they are `granted` again.
   */
  store: procedure.input(storing).mutation(async ({ ctx, input }) => {
    const { name, transfer, passwordRequired, loadedFrom, loadedId, replace, granted } = input;
    const { definitions } = ctx.store;
    const loaded = loadedFrom === name && !replace ? await definitions.find(name) : undefined;
    if (loaded && (loadedId === undefined || loadedId === (loaded.id ?? null))) {
      const edit = (): ReturnType<typeof editDefinition> =>
        editDefinition(ctx, { name, transfer, passwordRequired }, granted);
      const { dropped } = (await changing(ctx, [name], edit)).result;
      return { ...(await definitions.get(name)), replaced: true, dropped };
    }
    const definition = { name, transfer, passwordRequired: passwordRequired ?? true };
    const { result } = await changing(ctx, [name], () =>
      addDefinition(ctx.store, definition, { replace, loadedFrom, granted }),
    );
    return { ...(await definitions.get(name)), replaced: result.replaced, dropped: [] };
  }),

  /** "Allow this in later runs too". It is refused unless the definition still has this id and this destination. */
  permit: procedure
    .input(byName.extend({ id: idSchema, to: endpointSchema, granted: grantedSchema }))
    .mutation(async ({ ctx, input: { name, id, to, granted } }) => {
      await ctx.store.definitions.permit(name, id, to, granted);
      return ctx.store.definitions.get(name);
    }),

  delete: procedure.input(byNames).mutation(async ({ ctx, input: { names } }) => {
    const { slots } = await changing(ctx, names, () => ctx.store.definitions.remove(names));
    return { slots };
  }),

  setPasswordRequired: procedure
    .input(byNames.extend({ required: z.boolean() }))
    .mutation(({ ctx, input }) => ctx.store.definitions.setPasswordRequired(input.names, input.required)),

  /** The content of a JSON file, without secrets. Default: every definition. */
  export: procedure
    .input(byNames.partial().extend({ withVariables: z.boolean().optional() }))
    .mutation(({ ctx, input }) => exportDefinitions(ctx.store, input)),

  /** `file` is an export, parsed. The caller gives the values of its variables: it gets nothing of the service's environment. */
  import: procedure
    .input(
      z.object({
        file: z.unknown(),
        replace: z.boolean().default(false),
        variables: z.record(z.string(), z.string()).default({}),
        startSchedules: z.boolean().default(false),
      }),
    )
    .mutation(async ({ ctx, input: { file, variables, ...choices } }) => {
      const options = { ...choices, variables: new Map(Object.entries(variables)), localPasswords: false };
      return (await changing(ctx, undefined, () => importDefinitions(ctx, file, options))).result;
    }),

  /** The command that runs it, quoted for this machine's shell. */
  commandLine: procedure.input(byName).query(async ({ ctx, input }) => {
    const { name, transfer } = await ctx.store.definitions.get(input.name);
    return runCommand(name, transfer.parameters ?? [], process.platform);
  }),
});
