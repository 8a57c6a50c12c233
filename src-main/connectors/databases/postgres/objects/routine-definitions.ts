/** How functions, procedures, aggregates, operators and their classes are spelt. */
import { type DefinitionQuery, familyName, fullName, functionName, operatorName, options } from './spelling.ts';

/** The state of a routine that not everyone may call, since it can do more than its caller could. */
export const PRIVILEGED = 'privileged';

/** CREATE OR REPLACE changes neither the result nor the names of the arguments, and removes no default. */
const SHAPE =
  "concat_ws(' ', prokind, pronargdefaults, pg_get_function_identity_arguments(o.oid), pg_get_function_result(o.oid))";

const IS_GUARDED_NATIVE_CODE = `NOT (SELECT lanpltrusted FROM pg_language l WHERE l.oid = prolang)
  AND NOT has_function_privilege('public', o.oid, 'EXECUTE')`;

const modifies = (column: string): string =>
  `CASE ${column} WHEN 'r' THEN 'READ_ONLY' WHEN 's' THEN 'SHAREABLE' ELSE 'READ_WRITE' END`;

const AGGREGATE_OPTIONS = options({
  SFUNC: 'aggtransfn',
  STYPE: 'aggtranstype::regtype',
  SSPACE: 'nullif(aggtransspace, 0)',
  INITCOND: 'quote_literal(agginitval)',
  FINALFUNC: functionName('aggfinalfn'),
  FINALFUNC_EXTRA: 'nullif(aggfinalextra, false)',
  FINALFUNC_MODIFY: modifies('aggfinalmodify'),
  COMBINEFUNC: functionName('aggcombinefn'),
  SERIALFUNC: functionName('aggserialfn'),
  DESERIALFUNC: functionName('aggdeserialfn'),
  MSFUNC: functionName('aggmtransfn'),
  MINVFUNC: functionName('aggminvtransfn'),
  MSTYPE: 'nullif(aggmtranstype, 0)::regtype',
  MSSPACE: 'nullif(aggmtransspace, 0)',
  MINITCOND: 'quote_literal(aggminitval)',
  MFINALFUNC: functionName('aggmfinalfn'),
  MFINALFUNC_EXTRA: 'nullif(aggmfinalextra, false)',
  MFINALFUNC_MODIFY: modifies('aggmfinalmodify'),
  SORTOP: `'OPERATOR(' || ${operatorName('aggsortop')} || ')'`,
  HYPOTHETICAL: "nullif(aggkind = 'h', false)",
  PARALLEL: "CASE proparallel WHEN 's' THEN 'SAFE' WHEN 'r' THEN 'RESTRICTED' END",
});

/** The operators and support functions that belong to the class or family `o`. */
const MEMBERS = `(SELECT string_agg(member, ', ' ORDER BY member COLLATE "C") FROM pg_depend, LATERAL (
    SELECT format('OPERATOR %s %s (%s, %s)%s', amopstrategy, ${operatorName('amopopr')}, amoplefttype::regtype, amoprighttype::regtype,
        ' FOR ORDER BY ' || ${familyName('amopsortfamily')})
      FROM pg_amop m WHERE (m.tableoid, m.oid) = (classid, objid)
    UNION ALL SELECT format('FUNCTION %s (%s, %s) %s', amprocnum, amproclefttype::regtype, amprocrighttype::regtype, amproc::regprocedure)
      FROM pg_amproc m WHERE (m.tableoid, m.oid) = (classid, objid)
  ) found(member) WHERE (refclassid, refobjid) = (o.tableoid, o.oid))`;

export const ROUTINE_DEFINITIONS: DefinitionQuery[] = [
  {
    kinds: ['function', 'procedure'],
    from: 'pg_proc o',
    sql: "regexp_replace(rtrim(pg_get_functiondef(o.oid), E'\\n'), '^CREATE OR REPLACE', 'CREATE')",
    shape: SHAPE,
    state: `CASE WHEN prosecdef OR ${IS_GUARDED_NATIVE_CODE} THEN '${PRIVILEGED}' END`,
  },
  {
    kinds: ['aggregate'],
    from: 'pg_proc o JOIN pg_aggregate ON aggfnoid = o.oid',
    sql: `format('CREATE AGGREGATE %s(%s) (%s)', ${fullName('pronamespace', 'proname')},
      coalesce(nullif(pg_get_function_arguments(o.oid), ''), '*'), ${AGGREGATE_OPTIONS})`,
    shape: `concat(aggkind, ${SHAPE})`,
    // An aggregate calls its functions whether or not its own caller may.
    state: `(SELECT min('${PRIVILEGED}') FROM pg_depend JOIN pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
      WHERE (classid, objid) = (o.tableoid, o.oid) AND p.prosecdef)`,
  },
  {
    kinds: ['operator'],
    from: 'pg_operator o',
    sql: `format('CREATE OPERATOR %s (%s)', ${operatorName('o.oid')}, ${options({
      FUNCTION: 'o.oprcode',
      LEFTARG: 'nullif(o.oprleft, 0)::regtype',
      RIGHTARG: 'nullif(o.oprright, 0)::regtype',
      COMMUTATOR: `'OPERATOR(' || ${operatorName('o.oprcom')} || ')'`,
      NEGATOR: `'OPERATOR(' || ${operatorName('o.oprnegate')} || ')'`,
      RESTRICT: functionName('o.oprrest'),
      JOIN: functionName('o.oprjoin'),
      HASHES: 'nullif(o.oprcanhash, false)',
      MERGES: 'nullif(o.oprcanmerge, false)',
    })})`,
  },
  {
    kinds: ['operator family'],
    from: 'pg_opfamily o JOIN pg_am a ON a.oid = opfmethod',
    sql: `concat(format('CREATE OPERATOR FAMILY %s USING %I', ${familyName('o.oid')}, amname),
      format(E';\\nALTER OPERATOR FAMILY %s USING %I ADD ', ${familyName('o.oid')}, amname) || ${MEMBERS})`,
  },
  {
    kinds: ['operator class'],
    from: 'pg_opclass o JOIN pg_am a ON a.oid = opcmethod',
    sql: `format('CREATE OPERATOR CLASS %s %sFOR TYPE %s USING %I FAMILY %s AS %s', ${fullName('opcnamespace', 'opcname')},
      CASE WHEN opcdefault THEN 'DEFAULT ' END, opcintype::regtype, amname, ${familyName('opcfamily')},
      coalesce(nullif(concat_ws(', ', 'STORAGE ' || nullif(opckeytype, 0)::regtype, ${MEMBERS}), ''), 'STORAGE ' || opcintype::regtype))`,
  },
];
