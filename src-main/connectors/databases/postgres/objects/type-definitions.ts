/** How types, domains, collations and casts are spelt. */
import { type DefinitionQuery, collationName, fullName, functionName, ifPresent, options } from './spelling.ts';

const NAME = fullName('o.typnamespace', 'o.typname');

/** The collation of a column or a domain, if it is not that of its type. */
const collate = (collation: string, type: string): string =>
  `' COLLATE ' || ${collationName(`nullif(${collation}, (SELECT b.typcollation FROM pg_type b WHERE b.oid = ${type}))`)}`;

const ENUM = `format('CREATE TYPE %s AS ENUM (%s)', ${NAME},
  (SELECT string_agg('''' || replace(enumlabel, '''', '''''') || '''', ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = o.oid))`;

const COMPOSITE = `format('CREATE TYPE %s AS (%s)', ${NAME},
  (SELECT string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod), ${collate('attcollation', 'atttypid')}), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = o.typrelid AND attnum > 0 AND NOT attisdropped))`;

const RANGE = `(SELECT format('CREATE TYPE %s AS RANGE (%s)', ${NAME}, ${options({
  SUBTYPE: 'format_type(rngsubtype, NULL)',
  SUBTYPE_OPCLASS: `SELECT ${fullName('opcnamespace', 'opcname')} FROM pg_opclass c WHERE c.oid = rngsubopc AND NOT opcdefault`,
  COLLATION: collationName('rngcollation'),
  CANONICAL: functionName('rngcanonical'),
  SUBTYPE_DIFF: functionName('rngsubdiff'),
  MULTIRANGE_TYPE_NAME: `${ifPresent('r', 'rngmultitypid')}::oid::regtype`,
})}) FROM pg_range r WHERE rngtypid = o.oid)`;

const BASE = `format('CREATE TYPE %s (%s)', ${NAME}, ${options({
  INPUT: 'o.typinput',
  OUTPUT: 'o.typoutput',
  RECEIVE: functionName('o.typreceive'),
  SEND: functionName('o.typsend'),
  TYPMOD_IN: functionName('o.typmodin'),
  TYPMOD_OUT: functionName('o.typmodout'),
  ANALYZE: functionName('o.typanalyze'),
  SUBSCRIPT: `nullif(${ifPresent('o', 'typsubscript')}, '-')`,
  INTERNALLENGTH: "CASE o.typlen WHEN -1 THEN 'variable' ELSE o.typlen::text END",
  PASSEDBYVALUE: 'o.typbyval',
  ALIGNMENT: "CASE o.typalign WHEN 'c' THEN 'char' WHEN 's' THEN 'int2' WHEN 'i' THEN 'int4' ELSE 'double' END",
  STORAGE: "CASE o.typstorage WHEN 'p' THEN 'plain' WHEN 'e' THEN 'external' WHEN 'm' THEN 'main' ELSE 'extended' END",
  CATEGORY: 'quote_literal(o.typcategory::text)',
  PREFERRED: 'o.typispreferred',
  DEFAULT: 'quote_literal(o.typdefault)',
  ELEMENT: 'nullif(o.typelem, 0)::regtype',
  DELIMITER: 'quote_literal(o.typdelim::text)',
  COLLATABLE: 'o.typcollation <> 0',
})})`;

/** Its checks that are not valid are among its settings. From version 17 on, NOT NULL is a constraint with a name. */
const DOMAIN = `concat('CREATE DOMAIN ', ${NAME}, ' AS ', format_type(o.typbasetype, o.typtypmod), ${collate('o.typcollation', 'o.typbasetype')},
  ' DEFAULT ' || pg_get_expr(o.typdefaultbin, 0),
  (SELECT format(' CONSTRAINT %I', conname) FROM pg_constraint WHERE contypid = o.oid AND contype = 'n'), CASE WHEN o.typnotnull THEN ' NOT NULL' END,
  (SELECT string_agg(format(' CONSTRAINT %I %s', conname, pg_get_constraintdef(k.oid)), '' ORDER BY conname)
    FROM pg_constraint k WHERE contypid = o.oid AND contype = 'c' AND convalidated))`;

/** The column that holds the locale has had three names. */
const LOCALE = `coalesce(${ifPresent('o', 'colllocale')}, ${ifPresent('o', 'colliculocale')}, CASE WHEN collcollate = collctype THEN collcollate::text END)`;

export const TYPE_DEFINITIONS: DefinitionQuery[] = [
  {
    kinds: ['type'],
    from: 'pg_type o',
    sql: `CASE o.typtype WHEN 'e' THEN ${ENUM} WHEN 'c' THEN ${COMPOSITE} WHEN 'r' THEN ${RANGE} WHEN 'b' THEN ${BASE} END`,
  },
  { kinds: ['domain'], from: 'pg_type o', sql: DOMAIN },
  {
    kinds: ['collation'],
    from: 'pg_collation o',
    sql: `format('CREATE COLLATION %s (%s)', ${fullName('collnamespace', 'collname')}, ${options({
      PROVIDER: "CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END",
      LOCALE: `quote_literal(${LOCALE})`,
      LC_COLLATE: 'CASE WHEN collcollate <> collctype THEN quote_literal(collcollate) END',
      LC_CTYPE: 'CASE WHEN collcollate <> collctype THEN quote_literal(collctype) END',
      RULES: `quote_literal(${ifPresent('o', 'collicurules')})`,
      DETERMINISTIC: 'collisdeterministic',
    })})`,
  },
  {
    kinds: ['cast'],
    from: 'pg_cast o',
    sql: `format('CREATE CAST (%s AS %s) %s%s', castsource::regtype, casttarget::regtype,
      CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN 'WITH INOUT' ELSE 'WITHOUT FUNCTION' END,
      CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END)`,
  },
];
