import { keepPreviousData, useQuery, type UseQueryResult } from '@tanstack/react-query';
import type { PlanReport, Preview } from '../../../src-shared/report.ts';
import { matchesName } from '../../../src-shared/table-patterns.ts';
import type { TableShape, Transfer } from '../../../src-shared/transfer.ts';
import { hasWildcard } from '../../../src-shared/wildcards.ts';
import { client, fresh } from '../../api.ts';
import type { Draft } from '../../draft/draft.ts';
import { requestOf } from '../../draft/request.ts';

/** The fields as they would be if this table were the only one. Its columns show before any parameter has a value. */
function narrowed(fields: Draft, table: string, shapes: Transfer['shapes']): Draft {
  const parameters = fields.transfer.parameters?.map((each) => ({ ...each, default: each.default ?? '' }));
  const narrow = { parameters, tables: [table], exclude: undefined, shapes };
  return { ...fields, transfer: { ...fields.transfer, ...narrow } };
}

/** The source's own columns and first rows, whatever the table's load mode and column settings. */
export function usePreview(fields: Draft, table: string, filter: string | undefined): UseQueryResult<Preview> {
  const asked = narrowed({ ...fields, transfer: { ...fields.transfer, load: undefined } }, table, {
    [table]: { filter },
  });
  return useQuery({
    ...fresh,
    queryKey: ['preview', asked],
    queryFn: ({ signal }) => client.transfer.preview.query({ ...requestOf(asked), table }, { signal }),
  });
}

/** A plan of one table refuses a rule with wildcards that fits none of its columns, so only the others go with it. */
function patternShapes({ shapes = {} }: Transfer, columns: string[]): Transfer['shapes'] {
  const fitting = (shape: TableShape): TableShape['columns'] =>
    Object.fromEntries(
      Object.entries(shape.columns ?? {}).filter(([pattern]) => columns.some((name) => matchesName(pattern, name))),
    );
  return Object.fromEntries(
    Object.entries(shapes).flatMap(([pattern, shape]) =>
      hasWildcard(pattern) ? [[pattern, { ...shape, columns: fitting(shape) }]] : [],
    ),
  );
}

export function useTablePlan(
  fields: Draft,
  table: string,
  shape: TableShape,
  columns: string[],
): UseQueryResult<PlanReport> {
  const asked = narrowed(fields, table, { ...patternShapes(fields.transfer, columns), [table]: shape });
  return useQuery({
    ...fresh,
    queryKey: ['plan', asked],
    queryFn: ({ signal }) => client.transfer.plan.query(requestOf(asked), { signal }),
    placeholderData: keepPreviousData,
  });
}
