import { z } from 'zod';
import { endpointSchema } from '../../../../src-shared/endpoint.ts';
import { nameSchema } from '../../../../src-shared/names.ts';
import { proofSchema, shareTableSchema, workspaceNameSchema } from '../../../../src-shared/shares.ts';
import { workspaceConnectors } from '../../../features/shares/providers.ts';
import { runOf } from '../../../features/shares/share.ts';
import { editTable, importTables, openToChange, removeTables } from '../../../features/shares/tables.ts';
import * as workspaces from '../../../features/shares/workspaces.ts';
import { byName, procedure, router } from '../trpc.ts';

const byWorkspace = z.object({ workspace: workspaceNameSchema });
/** Leaves the workspace's server alone, which may be gone. */
const forget = z.boolean().optional();
const tableNames = z.array(z.string()).min(1);

/** `name` is a configuration, which is also a stored definition. */
export const sharesRouter = router({
  list: procedure.query(({ ctx }) => workspaces.listWorkspaces(ctx.store)),

  /** The connectors that can hold a workspace. */
  connectors: procedure.query(() => workspaceConnectors().map(({ id }) => id)),

  /** Nothing is kept: the page hands `proof` back to `create`. */
  credentials: procedure
    .input(z.object({ connector: z.string() }))
    .mutation(({ input }) => workspaces.credentialsFor(input.connector)),

  create: procedure
    .input(byName.extend({ from: endpointSchema, to: endpointSchema, proof: proofSchema }))
    .mutation(({ ctx, input }) => workspaces.createShare(ctx, input)),

  /** A configuration on a workspace that exists. */
  add: procedure
    .input(byWorkspace.extend({ name: nameSchema, from: endpointSchema }))
    .mutation(({ ctx, input }) => workspaces.addShare(ctx.store, input.name, input.from, input.workspace)),

  copy: procedure
    .input(byName.extend({ copy: nameSchema }))
    .mutation(({ ctx, input }) => workspaces.copyShare(ctx.store, input.name, input.copy)),

  /** The share's definition, without secrets, and with the lists of columns that its tables show. */
  get: procedure.input(byName).query(async ({ ctx, input: { name } }) => {
    await openToChange(ctx, name);
    return ctx.store.definitions.get(name);
  }),

  /** `before` is the stored table from which the edit started, and absent for one that is being added. */
  putTable: procedure
    .input(byName.extend({ table: shareTableSchema, before: shareTableSchema.optional() }))
    .mutation(({ ctx, input }) => editTable(ctx, input.name, input.table, input.before)),

  removeTables: procedure
    .input(byName.extend({ tables: tableNames }))
    .mutation(({ ctx, input }) => removeTables(ctx, input.name, input.tables)),

  importTables: procedure
    .input(byName.extend({ definition: nameSchema }))
    .mutation(({ ctx, input }) => importTables(ctx, input.name, input.definition)),

  /** Answers as soon as the run is queued. */
  run: procedure.input(byName.extend({ tables: tableNames.optional() })).mutation(async ({ ctx, input }) => {
    const { id } = await ctx.runs.start({
      ...(await runOf(ctx.store, input.name, input.tables)),
      trigger: { kind: 'window' },
      submission: ctx.submission,
    });
    return { id };
  }),

  cleanUp: procedure.input(byName).mutation(({ ctx, input }) => workspaces.cleanUp(ctx, input.name)),

  reset: procedure
    .input(byWorkspace)
    .mutation(({ ctx, input }) => workspaces.resetCredentials(ctx.store, input.workspace)),

  delete: procedure
    .input(byName.extend({ forget }))
    .mutation(({ ctx, input }) => workspaces.deleteShare(ctx, input.name, input.forget)),

  removeWorkspace: procedure
    .input(byWorkspace.extend({ forget }))
    .mutation(({ ctx, input }) => workspaces.removeWorkspace(ctx.store, input.workspace, input.forget)),
});
