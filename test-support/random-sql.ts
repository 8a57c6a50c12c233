/** Random expressions in each vendor's SQL, over the functions that are translated, and rows to try them on. */
import fc from 'fast-check';
import type { Vendor } from './clients.ts';

/** Truth values, integers, decimals, floats, text, dates and timestamps. */
type Kind = 'B' | 'I' | 'N' | 'F' | 'S' | 'D' | 'T';

/** In a form, `{K}` stands for an expression of a kind. Forms are separated by semicolons. */
type Forms = Partial<Record<Kind, string>>;

const LEAVES: Record<Kind, string> = {
  B: 'flag; (i > 2); (s IS NULL)',
  I: 'i; i; j; j; 0; 2; 3; (-1); 7',
  N: 'n; n; m; 2.50; 0.125; (-1.5)',
  F: 'f',
  S: "s; s; u; u; 'a'; 'Ab'; ''; ' '; 'it''s'",
  D: 'd',
  T: 't',
};

const SHARED: Forms = {
  B: `({B} AND {B}); ({B} OR {B}); (NOT {B}); ({I} = {I}); ({I} < {N}); ({N} >= {N}); ({F} > {I}); ({S} = {S}); ({S} <> {S}); ({S} < {S});
    ({S} IN ('a', 'AB', 'ab ')); ({I} NOT IN (1, 2, NULL)); ({I} BETWEEN {I} AND {I}); ({S} LIKE 'a%'); ({S} LIKE '_B%'); ({S} NOT LIKE '%!%%' ESCAPE '!');
    ({S} LIKE '%*%'); ({N} IS NULL); ({B} IS TRUE); ({B} IS NOT FALSE); ({D} >= '2024-02-29'); ({T} < '2024-03-01'); ({T} > '2024-02-29 23:59:59'); ({D} = {D})`,
  I: `({I} + {I}); ({I} - {I}); ({I} * {I}); (- {I}); abs({I}); ({I} % nullif({I}, 0)); coalesce({I}, {I}); nullif({I}, {I}); length({S});
    CASE WHEN {B} THEN {I} ELSE {I} END; CASE {S} WHEN 'a' THEN 1 WHEN 'AB' THEN {I} END`,
  N: `({N} + {N}); ({N} - {I}); ({N} * {N}); abs({N}); coalesce({N}, {I}); CASE WHEN {B} THEN {N} END; floor({N}); ceil({N})`,
  F: `({F} + {I}); ({F} * {F}); round({F}); floor({F}); ({F} / nullif({I}, 0))`,
  S: `upper({S}); lower({S}); trim({S}); ltrim({S}); rtrim({S}); replace({S}, 'a', {S}); substr({S}, 2); substr({S}, 1, abs({I}) % 5); substr({S}, 2, 2);
    substr({S}, 0, 2); coalesce({S}, {S}); nullif({S}, {S}); CASE WHEN {B} THEN {S} ELSE {S} END`,
  D: 'coalesce({D}, {D}); date({T})',
  T: 'coalesce({T}, {T})',
};

const SERVERS: Forms = {
  I: "greatest({I}, {I}); least({I}, {I}, 3); char_length({S}); position('b' IN {S}); octet_length({S})",
  N: `round({N}, 1); round({N}); round({I} * 1.0, -1); greatest({N}, {I}); round({N} / nullif({N}, 0), 2); mod({N}, 0.75); sign({N}); CAST({N} AS decimal(30, 1));
    extract(month FROM {D}); extract(year FROM {T}); extract(hour FROM {T}); extract(quarter FROM {D})`,
  F: 'power({F}, 2); sqrt(abs({F}))',
  S: `concat({S}, {S}); concat({S}, {I}, n); concat_ws('-', {S}, {I}, {S}); left({S}, {I} % 4); right({S}, {I} % 4); lpad({S}, 4, '*'); rpad({S}, 3, '.');
    repeat({S}, {I} % 3); reverse({S}); trim(LEADING 'a' FROM {S}); substr({S}, {I} % 4, {I} % 3 + 2); concat({D}, '')`,
  D: 'greatest({D}, {D}); CAST({T} AS date)',
};

const OWN: Record<Vendor, Forms[]> = {
  postgres: [
    SERVERS,
    {
      B: "({S} ILIKE 'ab%'); ({I} IS DISTINCT FROM {I}); ({S} ~ '^[a-c]+.?$'); ({S} ~* 'b'); ({S} = ANY (ARRAY['a', 'b'])); ({I})::int::boolean; (c = 'a'); starts_with({S}, {S})",
      I: '({I} / nullif({I}, 0)); ({D} - {D}); ({N})::int; ({F})::int; ({B})::int; num_nonnulls({I}, {S}); length(c)',
      N: 'trunc({N}, 1); round(({F})::numeric, 1); extract(dow FROM {D}); extract(isodow FROM {T}); extract(doy FROM {D}); extract(epoch FROM {T} - t); extract(second FROM {T})',
      F: "({N})::float8; date_part('day', {D})",
      S: "({S} || {S}); ({S} || {I}); ({B})::text; c::text; ({S})::varchar(2); to_char({T}, 'YYYY-MM-DD HH24:MI:SS'); to_char({D}, 'DD/MM'); to_char({D}, 'FMDay, Mon')",
      D: '({D} + ({I})::int % 40); ({D} - 1)',
      T: "({T} + interval '1 month'); ({D} - interval '1 year 2 days 03:00:00'); date_trunc('month', {T}); date_trunc('week', {T}); date_trunc('quarter', {T}); date_trunc('hour', {T})",
    },
  ],
  mysql: [
    SERVERS,
    {
      B: "({I} <=> {I}); ({I} AND {N}); (NOT {I}); ({S} REGEXP '^[a-c]+.?$'); isnull({S}); ({N} / {I} > 0.3333); (b = {S}); ({S} LIKE concat({S}, '%'))",
      I: `({I} DIV {I}); ({N} DIV {N}); ({I} MOD {I}); ({B} + {B}); if({I}, {I}, {I}); ifnull({I}, {B}); CAST({N} AS signed); datediff({D}, {T}); dayofweek({D}); weekday({T});
        locate({S}, {S}); timestampdiff(MONTH, {D}, {T}); timestampdiff(HOUR, {T}, {T}); timestampdiff(YEAR, {T}, '2025-02-28'); dayofyear({D}); second({T})`,
      N: '({I} / {I}); ({N} / {N}); ({I} / 3 * 100); truncate({N}, 1)',
      F: '({F} / {N}); round({F}, 1)',
      S: "date_format({T}, '%Y-%m-%d %T'); date_format({D}, '%d.%m. %j'); date_format({D}, '%W %M %b'); if({B}, {S}, {I}); CAST({I} AS char); substr({S}, -2); b",
      D: '({D} + INTERVAL {I} % 40 DAY); ({D} - INTERVAL 1 MONTH); last_day({T}); date_add({D}, INTERVAL 1 YEAR)',
      T: '({T} + INTERVAL {I} % 100 HOUR); ({D} + INTERVAL 90 MINUTE); ({T} + INTERVAL 1 QUARTER)',
    },
  ],
  sqlite: [
    {
      B: "({I} IS {I}); ({S} IS NOT {S}); ({I} AND {F}); ({S} GLOB 'a*'); ({S} NOT GLOB '[a-c]?'); (b = {S}); ({S} = {S} COLLATE NOCASE); ({S} LIKE {S} || '%'); ({T} <= {D})",
      I: "({I} / {I}); ({I} % {I}); ({B} + {B}); iif({I}, {I}, {I}); ifnull({I}, 1); max({I}, {I}); CAST({F} AS integer); CAST({N} AS int); instr({S}, {S}); CAST(strftime('%m', {D}) AS integer)",
      N: '({N} / 2.0); min({N}, {I})',
      F: 'CAST({I} AS real); round({F}, 1); (julianday({T}) - julianday({D}))',
      S: "({S} || {S}); ({S} || {I} || {S}); strftime('%Y-%m', {T}); strftime('%w', {D}); strftime('%s', {T}); substr({S}, -2); CAST({I} AS text); substr({S}, 1, instr({S}, 'b') - 1); b",
      D: "date({D}, '+1 month'); date({T}, 'start of month', '-1 day'); date({D}, 'start of year'); date({D}, '+1 year')",
      T: "datetime({T}, '+36 hours'); datetime({D})",
    },
  ],
};

const TYPES: Record<Vendor, string> = {
  postgres: 'f double precision, t timestamp(6), flag boolean, c char(3)',
  mysql: 'f double, t datetime(6), flag boolean, b varchar(20) COLLATE utf8mb4_bin',
  sqlite: 'f double, t datetime, flag boolean, b varchar(20) COLLATE NOCASE',
};

export function sampleTableSql(vendor: Vendor): string {
  const columns =
    'id int PRIMARY KEY, i int, j smallint, n decimal(8,2), m decimal(6,3), s varchar(20), u varchar(20), d date';
  return `CREATE TABLE sample (${columns}, ${TYPES[vendor]})`;
}

const VALUES = [
  [0, 1, 2, 3, -7, 12, 100],
  [0, 1, -1, 2, 3, 5],
  ['0', '2.5', '-2.5', '1.05', '19.99', '-0.35', '3'],
  ['0', '0.125', '1.005', '-3', '7.5'],
  ["''", "'a'", "'A'", "'ab '", "'AB'", "' b%c'", "'a*b'", "'Émile'"],
  ["''", "' '", "'a'", "'B'", "'ab'", "'émile'", "'a_'", "'Ab'"],
  ["'2024-02-29'", "'2024-01-31'", "'2023-12-31'", "'1969-07-20'", "'2024-03-03'"],
  ['0', '0.5', '1.5', '2.5', '-2.5', '0.25', '-7.75'],
  [
    "'2024-02-29 23:59:59.5'",
    "'2024-01-31 00:00:00'",
    "'2024-03-01 00:00:00'",
    "'1969-12-31 12:30:45'",
    "'2023-02-28 06:07:08.25'",
  ],
  ["'1'", "'0'"],
  ["'a'", "'ab'", "'AB'", "''"],
];

/** Rows that any vendor takes. `isAscii` leaves out the letters whose case SQLite does not know. */
export function sampleRowsSql(seed: number, isAscii: boolean): string {
  const columns = VALUES.map((values) => fc.constantFrom(...values.map(String), 'NULL'));
  const rows = fc.sample(fc.tuple(...columns), { seed, numRuns: 60 }).map((row, id) => `(${id}, ${row.join(', ')})`);
  const sql = `INSERT INTO sample VALUES ${rows.join(', ')}`;
  return isAscii ? sql.replaceAll('É', 'E').replaceAll('é', 'e') : sql;
}

const formsIn = (forms = ''): string[] => forms.split(/;\s+/).filter(Boolean);

/** Every form once over plain columns, and then `count` random nestings of them. */
export function randomExpressions(vendor: Vendor, seed: number, count: number): string[] {
  const kinds = Object.keys(LEAVES) as Kind[];
  const formsOf = (kind: Kind): string[] => [SHARED, ...OWN[vendor]].flatMap((forms) => formsIn(forms[kind]));
  const filled = (form: string, depth: number): fc.Arbitrary<string> => {
    const holes = [...form.matchAll(/\{(\w)\}/g)].map(([, kind]) => expression(kind as Kind, depth));
    return fc.tuple(...holes).map((parts) => form.replace(/\{\w\}/g, () => parts.shift() ?? ''));
  };
  const expression = (kind: Kind, depth: number): fc.Arbitrary<string> => {
    const leaf = fc.constantFrom(...formsIn(LEAVES[kind]));
    return depth === 0
      ? leaf
      : fc.oneof(
          leaf,
          fc.constantFrom(...formsOf(kind)).chain((form) => filled(form, depth - 1)),
        );
  };
  const all = kinds.flatMap(formsOf);
  return [
    ...all.flatMap((form, at) => fc.sample(fc.noBias(filled(form, 0)), { seed: seed + at, numRuns: 1 })),
    ...fc.sample(fc.noBias(fc.constantFrom(...all).chain((form) => filled(form, 2))), { seed, numRuns: count }),
  ];
}
