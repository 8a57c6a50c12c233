import type { TableProgress } from '../../../../src-shared/report.ts';
import { describeRefusals, isActive, type Run, type RunStatus } from '../../../../src-shared/runs.ts';
import { grouped, shortened } from '../../../../src-shared/wording.ts';
import { isSecret, type Parameters } from '../parameters.ts';
import { replyOf } from '../reply.ts';
import { type Html, html } from './html.ts';
import { formLink, notice, page, type Tone } from './layout.ts';

/** A request as its run's page shows it, passwords masked. */
export interface Submitted {
  parameters: [name: string, value: string][];
  /** Shown while the run lasts. */
  remark?: string;
}

export function describeSubmitted(parameters: Parameters): Submitted {
  const given = [...parameters].filter(([, value]) => value !== '');
  return { parameters: given.map(([name, value]) => [name, isSecret(name) ? '********' : shortened(value, 300)]) };
}

const looks: Record<RunStatus, [tone: Tone, title: string]> = {
  queued: ['busy', 'Waiting'],
  running: ['busy', 'Transferring'],
  succeeded: ['good', 'Finished with success'],
  failed: ['bad', 'Finished with failure'],
  cancelled: ['wary', 'Cancelled'],
  interrupted: ['wary', 'Interrupted'],
};

function stageOf({ table, stage, rows, estimatedRows }: TableProgress): Html | string {
  if (stage !== 'loading' || !estimatedRows) return stage;
  return html`<progress aria-label="${table}" value="${rows}" max="${Math.max(rows, estimatedRows)}"></progress>`;
}

const COUNT_TITLES = { rows: 'Rows', inserted: 'Inserted', updated: 'Updated', deleted: 'Deleted' };
type Count = keyof typeof COUNT_TITLES;
type TableRow = { name: string; stage: Html | string } & Partial<Record<Count, number>>;

function tablesOf({ result, tables, status }: Run): Html | false {
  // After a failure the counts would suggest that those rows had arrived.
  const rows: TableRow[] = result
    ? result.tables.map((table) => ({ ...table, name: table.destination, stage: 'done' }))
    : (isActive(status) ? tables : []).map((table) => ({ name: table.table, stage: stageOf(table), rows: table.rows }));
  const counts = (Object.keys(COUNT_TITLES) as Count[]).filter((count) => rows[0]?.[count] !== undefined);
  const cells = rows.map(
    (row) =>
      html`<tr>
        <td>${row.name}</td>
        <td>${row.stage}</td>
        ${counts.map((count) => html`<td class="number">${grouped(row[count] ?? 0)}</td>`)}
      </tr>`,
  );
  return (
    rows.length > 0 &&
    html`<div class="wide" role="group" aria-label="Tables" tabindex="0">
      <table>
        <tr>
          <th>Table</th>
          <th>Stage</th>
          ${counts.map((count) => html`<th class="number">${COUNT_TITLES[count]}</th>`)}
        </tr>
        ${cells}
      </table>
    </div>`
  );
}

function listOf(title: string, sentences: string[]): Html | false {
  return (
    sentences.length > 0 &&
    html`<h3>${title}</h3>
      <ul aria-label="${title}">
        ${sentences.map((sentence) => html`<li>${sentence}</li>`)}
      </ul>`
  );
}

function parametersOf({ parameters }: Submitted): Html {
  const rows = parameters.map(
    ([name, value]) =>
      html`<tr>
        <td><code>${name}</code></td>
        <td>${value}</td>
      </tr>`,
  );
  return html`<section aria-labelledby="parameters">
    <h2 id="parameters">Submitted parameters</h2>
    <table>
      <tr>
        <th>Parameter</th>
        <th>Value</th>
      </tr>
      ${rows}
    </table>
  </section>`;
}

/** Follows the run to its end. `path` is the page's own. What was submitted is not known after a restart. */
export function runPage(run: Run, path: string, submitted: Submitted | undefined): string {
  const live = isActive(run.status);
  const refusals = describeRefusals(run);
  const [tone, title]: [Tone, string] = refusals ? ['wary', `Finished, with ${refusals}`] : looks[run.status];
  const { message, notes = [], effects = [] } = replyOf(run);
  const destroyed = effects.map((effect) => effect.message);
  const cancel = html`<form method="post" action="${path}/Cancel" data-follow="${path}"><button>Cancel</button></form>`;
  const body = html`<section aria-labelledby="run">
      <h2 id="run">Run ${run.id}${run.definition !== undefined && `: ${run.definition}`}</h2>
      <div id="outcome" role="status" data-live>${notice(tone, title, (live && submitted?.remark) || message)}</div>
      <div id="tables" data-live>
        ${tablesOf(run)}
        ${listOf(run.result ? 'Overwritten or removed' : 'The run would overwrite or remove', destroyed)}
        ${listOf('Notes', notes)}
      </div>
      <div id="next" data-live>${live ? cancel : formLink}</div>
    </section>
    ${submitted && parametersOf(submitted)}`;
  return page(title, body, live);
}
