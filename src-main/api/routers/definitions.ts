import { z } from 'zod';
import { definitionSchema } from '../../../src-shared/definitions.ts';
import { nameSchema, namesSchema } from '../../../src-shared/names.ts';
import { prepareDefinition } from '../../shares/definition.ts';
import { runCommand } from '../command-text.ts';
import { procedure, router } from '../trpc.ts';

const byName = z.object({ name: nameSchema });
const byNames = z.object({ names: namesSchema });

export const definitionsRouter = router({
  list: procedure.query(({ ctx }) => ctx.store.definitions.list()),

  /** Without secrets; `storedSecrets` says which are set. */
  get: procedure.input(byName).query(({ ctx, input }) => ctx.store.definitions.get(input.name)),

  /**
   * The same name replaces a definition, and a new name makes a new one. A secret that is left out of `settings` is
   * taken from the definition `loadedFrom` (default: the one being replaced) where `sameLogin` holds.
   */
  store: procedure
    .input(definitionSchema.extend({ loadedFrom: nameSchema.optional() }))
    .mutation(async ({ ctx, input: { loadedFrom, ...given } }) => {
      const { definition, dropped } = await prepareDefinition(ctx, given);
      const { replaced } = await ctx.store.definitions.save(definition, loadedFrom);
      return { ...(await ctx.store.definitions.get(definition.name)), replaced, dropped };
    }),

  delete: procedure.input(byNames).mutation(({ ctx, input }) => ctx.store.definitions.remove(input.names)),

  setPasswordRequired: procedure
    .input(byNames.extend({ required: z.boolean() }))
    .mutation(({ ctx, input }) => ctx.store.definitions.setPasswordRequired(input.names, input.required)),

  /** The content of a JSON file, without secrets. Default: every definition. */
  export: procedure.input(byNames.partial()).mutation(({ ctx, input }) => ctx.store.definitions.export(input.names)),

  /** `file` is an export, parsed. Definitions whose names are taken are skipped, unless `replace` is on. */
  import: procedure
    .input(z.object({ file: z.unknown(), replace: z.boolean().default(false) }))
    .mutation(({ ctx, input }) => ctx.store.definitions.import(input.file, input.replace)),

  /** The command that runs it, quoted for this machine's shell. */
  commandLine: procedure.input(byName).query(async ({ ctx, input }) => {
    const { name, transfer } = await ctx.store.definitions.get(input.name);
    return runCommand(name, transfer.parameters ?? [], process.platform);
  }),
});
