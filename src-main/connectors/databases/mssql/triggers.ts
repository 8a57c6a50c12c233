import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { notCarriedNote } from '../../kit/sql/ddl.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { textOf, tokenize } from '../../kit/sql/lexer.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import type { Step } from '../../kit/sql/vendor.ts';
import { type TriggerOrderRow, type TriggerRow, liveTriggersSql } from './catalog-queries.ts';
import type { Catalog } from './catalog.ts';
import { quoted, syntax, textLiteral } from './dialect.ts';

/** A definition keeps the names that it was written with, through any rename, and may leave its table's schema out. */
function withNames(definition: string, name: string, table: string): string {
  const tokens = tokenize(definition, syntax);
  const parts = tokens.flatMap(({ kind, text }, at) =>
    kind === 'space' || kind === 'comment' ? [] : { at, text: text.toUpperCase() },
  );
  const start = parts.find(({ text }) => text === 'TRIGGER')?.at ?? 0;
  // AFTER and INSTEAD are not reserved, so they can be names.
  const end = parts.find(
    ({ text }, at) => /^(WITH|FOR|AFTER|INSTEAD)$/.test(text) && !/^(TRIGGER|ON|\.)$/.test(parts[at - 1]?.text ?? ''),
  )?.at;
  return `${textOf(tokens.slice(0, start + 1))} ${quoted(name)} ON ${table} ${textOf(tokens.slice(end))}`;
}

/** An option that is set within EXEC ends with it. CREATE TRIGGER must start a batch, so it gets another. */
function underOptions(create: string, { ansiNulls, quotedNames }: TriggerRow): string {
  const off = [ansiNulls === false && 'ANSI_NULLS', quotedNames === false && 'QUOTED_IDENTIFIER'].filter(Boolean);
  const batch = [...off.map((option) => `SET ${option} OFF`), `EXEC (${textLiteral(create)})`].join('; ');
  return off.length === 0 ? create : `EXEC (${textLiteral(batch)})`;
}

/** Makes a trigger again on the table that has taken the place of its own. */
export function triggerStep(dialect: Dialect, table: TableRef, trigger: TriggerRow, orders: TriggerOrderRow[]): Step {
  const [{ name, sql, isDisabled }, on] = [trigger, dialect.table(table)];
  if (sql === null) {
    const message = advised`The trigger "${name}" of "${tableLabel(table)}" cannot be read, so it could not be made again and nothing was changed. Drop it, or ${remedy('keep the table', { option: 'mode', value: 'replace-rows' })}.`;
    throw new DataPortalError('failed', message);
  }
  const fullName = textLiteral(dialect.table({ schema: table.schema, name }));
  return {
    sql: [
      underOptions(withNames(sql, name, on), trigger),
      ...orders
        .filter((order) => order.name === name)
        .map(
          ({ isFirst, event }) => `EXEC sp_settriggerorder ${fullName}, '${isFirst ? 'First' : 'Last'}', '${event}'`,
        ),
      ...(isDisabled ? [`ALTER TABLE ${on} DISABLE TRIGGER ${quoted(name)}`] : []),
    ],
    refused: notCarriedNote(`The trigger "${name}"`, table),
  };
}

/** Disabling a trigger is part of the transaction, and takes ALTER on its table. */
export async function liveTriggers(catalog: Catalog, dialect: Dialect, tables: TableRef[]): Promise<LiveTrigger[]> {
  const triggersOf = await catalog.about(tables, liveTriggersSql);
  return tables.flatMap((table) =>
    triggersOf(table).map(({ name, sql, canAlter }) => {
      const turn = (how: string): string => `ALTER TABLE ${dialect.table(table)} ${how} TRIGGER ${quoted(name)}`;
      const suspension = canAlter === 1 ? { off: turn('DISABLE'), on: turn('ENABLE') } : undefined;
      return { table, name, body: /\bAS\b[^]*/i.exec(sql ?? '')?.[0], suspension };
    }),
  );
}
