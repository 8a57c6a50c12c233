import type { ReactNode } from 'react';
import { shapeOf, type Draft } from '../../draft/draft.ts';
import { formatCount } from '../../parts/format.ts';
import { Hint } from '../../parts/Hint.tsx';
import { Problem } from '../../parts/Problem.tsx';
import { SampleRows } from '../../parts/SampleRows.tsx';
import { Waiting } from '../../parts/Waiting.tsx';
import { usePreview } from './queries.ts';
import classes from './Tables.module.css';

export function PreviewRows({ fields, table }: { fields: Draft; table: string }): ReactNode {
  const { filter } = shapeOf(fields.transfer, table);
  const { data, error } = usePreview(fields, table, filter);
  if (error) return <Problem inset error={error} />;
  if (!data) return <Waiting>Reading the source…</Waiting>;
  return (
    <>
      <SampleRows {...data} />
      <Hint className={classes.foot}>
        {data.rows.length > 0 ? `The first ${formatCount(data.rows.length, 'row')}` : 'No rows'}
        {filter && ` where ${filter}`}
      </Hint>
    </>
  );
}
