/** https://learn.microsoft.com/en-us/sql/relational-databases/system-catalog-views/object-catalog-views-transact-sql */
import type { Query } from '../../kit/sql/records.ts';

const IS_BABELFISH = "@@VERSION LIKE 'Babelfish%'";

/** A server too old for the other queries can answer this one. Names have a collation that need not be the data's. */
export const FACTS = `
  SELECT CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)) AS version, CAST(SERVERPROPERTY('EngineEdition') AS int) AS edition,
    CAST(SERVERPROPERTY('ServerName') AS nvarchar(128)) AS [server], name, CONVERT(nvarchar(27), create_date, 121) AS created,
    SCHEMA_NAME() AS [schema], (SELECT 1 - count(*) FROM sys.schemas s WHERE s.name = N'DBO') AS caseSensitive,
    CASE WHEN ${IS_BABELFISH} THEN 1 ELSE 0 END AS isBabelfish,
    CASE WHEN snapshot_isolation_state = 1 THEN 1 ELSE 0 END AS allowsSnapshot, CAST(is_read_only AS int) AS [readOnly]
  FROM sys.databases WHERE name = DB_NAME()`;

export interface ObjectRow {
  id: number;
  schema: string;
  name: string;
  /** `U` for a table, `V` for a view, and so on. */
  type: string;
  parent: number;
}

export const OBJECTS = `
  SELECT o.object_id AS id, s.name AS [schema], o.name, RTRIM(o.type) AS [type], o.parent_object_id AS parent
  FROM sys.objects o JOIN sys.schemas s ON s.schema_id = o.schema_id
  WHERE o.is_ms_shipped = 0 AND s.name <> 'sys' ORDER BY s.name, o.name`;

export const ROW_COUNTS = `
  SELECT object_id AS id, CAST(SUM([rows]) AS float) AS estimate FROM sys.partitions WHERE index_id < 2 GROUP BY object_id`;

/** The tables, but only where some are memory-optimized. */
export const TABLE_STORAGE = `
  SELECT SCHEMA_NAME(schema_id) AS [schema], name, is_memory_optimized AS isInMemory FROM sys.tables
  WHERE EXISTS (SELECT 1 FROM sys.tables WHERE is_memory_optimized = 1)`;

/** The tables with a policy that filters rows, or all of them for a login that is not shown policies. */
export const MAY_BE_FILTERED = `
  SELECT t.object_id AS id FROM sys.tables t
  WHERE COALESCE(HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'VIEW DEFINITION'), 0) = 0
    OR t.object_id IN (SELECT target_object_id FROM sys.security_predicates WHERE predicate_type = 0)`;

export interface ColumnRow {
  id: number;
  name: string;
  userType: string | null;
  systemType: string | null;
  bytes: number;
  precision: number;
  scale: number;
  nullable: boolean;
  collation: string | null;
  /** A period column of a temporal table, which the server fills. */
  automatic: number;
  masked: boolean;
  /** This login gets the mask in place of the values. */
  isVeiled: number;
  /** Always Encrypted, whose keys only an application has. */
  encryption: number | null;
  /** Babelfish keeps a value's end, whatever its catalog says. */
  isPadded: number;
  /** Each of these ids is 0 where there is no such thing. */
  defaultId: number;
  ruleId: number;
  xmlSchemaId: number;
  isComputed: boolean;
  /** Definitions are NULL without VIEW DEFINITION. */
  fallback: string | null;
  formula: string | null;
  persisted: boolean | null;
  comment: string | null;
}

const description = (object: string, part: string): string => `
  SELECT CAST(p.value AS nvarchar(4000)) FROM sys.extended_properties p
  WHERE p.class = 1 AND p.major_id = ${object} AND p.minor_id = ${part} AND p.name = 'MS_Description'`;

const TABLE_NAME = "QUOTENAME(OBJECT_SCHEMA_NAME(c.object_id)) + '.' + QUOTENAME(OBJECT_NAME(c.object_id))";

/** Before SQL Server 2022 the permission is for a whole database, and the question about a column gives NULL. */
const LACKS_UNMASK = `HAS_PERMS_BY_NAME(QUOTENAME(DB_NAME()), 'DATABASE', 'UNMASK') = 0
  AND COALESCE(HAS_PERMS_BY_NAME(${TABLE_NAME}, 'OBJECT', 'UNMASK', c.name, 'COLUMN'), 0) = 0`;

/** Each of these takes a list of object ids. The hidden columns of a graph table cannot be selected; a period's can. */
export const columnsSql = (ids: string): Query<ColumnRow> => `
  SELECT c.object_id AS id, CAST(c.name AS nvarchar(128)) AS name, TYPE_NAME(c.user_type_id) AS userType, TYPE_NAME(c.system_type_id) AS systemType,
    c.max_length AS bytes, c.precision AS [precision], c.scale, c.is_nullable AS nullable, c.collation_name AS [collation],
    c.generated_always_type AS automatic, c.is_masked AS masked, c.encryption_type AS [encryption],
    CASE WHEN c.is_masked = 0 THEN 0 WHEN ${LACKS_UNMASK} THEN 1 ELSE 0 END AS isVeiled,
    CASE WHEN c.is_ansi_padded = 1 OR ${IS_BABELFISH} THEN 1 ELSE 0 END AS isPadded,
    c.default_object_id AS defaultId, c.rule_object_id AS ruleId,
    c.xml_collection_id AS xmlSchemaId, c.is_computed AS isComputed, d.definition AS fallback,
    f.definition AS formula, f.is_persisted AS [persisted], (${description('c.object_id', 'c.column_id')}) AS comment
  FROM sys.columns c
  LEFT JOIN sys.default_constraints d ON d.parent_object_id = c.object_id AND d.parent_column_id = c.column_id
  LEFT JOIN sys.computed_columns f ON f.object_id = c.object_id AND f.column_id = c.column_id
  WHERE c.object_id IN (${ids}) AND (c.is_hidden = 0 OR c.generated_always_type > 0) ORDER BY c.object_id, c.column_id`;

export const tablesSql = (ids: string): Query<{ comment: string | null }> => `
  SELECT t.object_id AS id, (${description('t.object_id', '0')}) AS comment
  FROM sys.tables t WHERE t.object_id IN (${ids})`;

export interface CounterRow {
  id: number;
  name: string;
  seed: string;
  step: string;
  /** The last value handed out, or the first one if none has been. */
  position: string;
  isUsed: number;
}

const identity = (fact: string): string => `CAST(IDENT_${fact}(${TABLE_NAME}) AS nvarchar(40))`;

export const countersSql = (ids: string): Query<CounterRow> => `
  SELECT c.object_id AS id, c.name, ${identity('SEED')} AS seed, ${identity('INCR')} AS step, ${identity('CURRENT')} AS position,
    CASE WHEN c.last_value IS NULL THEN 0 ELSE 1 END AS isUsed
  FROM sys.identity_columns c WHERE c.object_id IN (${ids})`;

export interface IndexRow {
  id: number;
  index: string;
  /** 1 and 2 are the clustered and the other B-trees; 5 and 6 are the same for column stores. */
  type: number;
  isUnique: boolean;
  isPrimary: boolean;
  isConstraint: boolean;
  isDisabled: boolean;
  hasFilter: boolean;
  filter: string | null;
  column: string;
  position: number;
  descending: boolean;
  included: boolean;
}

export const indexesSql = (ids: string): Query<IndexRow> => `
  SELECT i.object_id AS id, i.name AS [index], i.type AS [type], i.is_unique AS isUnique, i.is_primary_key AS isPrimary,
    i.is_unique_constraint AS isConstraint, i.is_disabled AS isDisabled, i.has_filter AS hasFilter, i.filter_definition AS [filter],
    c.name AS [column], k.key_ordinal AS position, k.is_descending_key AS descending, k.is_included_column AS included
  FROM sys.indexes i
  JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
  JOIN sys.columns c ON c.object_id = k.object_id AND c.column_id = k.column_id
  WHERE i.object_id IN (${ids}) AND i.type > 0 AND i.is_hypothetical = 0
  ORDER BY i.object_id, i.index_id, k.key_ordinal, k.index_column_id`;

export const checksSql = (ids: string): string => `
  SELECT parent_object_id AS id, name, definition AS [sql], is_disabled AS isDisabled, is_not_trusted AS untrusted
  FROM sys.check_constraints WHERE parent_object_id IN (${ids}) ORDER BY name`;

export interface ForeignKeyRow {
  key: number;
  name: string;
  child: number;
  parent: number;
  onDelete: number;
  onUpdate: number;
  isDisabled: boolean;
  untrusted: boolean;
  column: string;
  parentColumn: string;
}

export const FOREIGN_KEYS = `
  SELECT f.object_id AS [key], f.name, f.parent_object_id AS child, f.referenced_object_id AS parent,
    f.delete_referential_action AS onDelete, f.update_referential_action AS onUpdate,
    f.is_disabled AS isDisabled, f.is_not_trusted AS untrusted, c.name AS [column], p.name AS parentColumn
  FROM sys.foreign_keys f
  JOIN sys.foreign_key_columns k ON k.constraint_object_id = f.object_id
  JOIN sys.columns c ON c.object_id = k.parent_object_id AND c.column_id = k.parent_column_id
  JOIN sys.columns p ON p.object_id = k.referenced_object_id AND p.column_id = k.referenced_column_id
  ORDER BY f.name, f.object_id, k.constraint_column_id`;

export const grantsSql = (ids: string): string => `
  SELECT g.major_id AS id, g.state AS [state], g.permission_name AS permission, USER_NAME(g.grantee_principal_id) AS grantee,
    COL_NAME(g.major_id, g.minor_id) AS [column]
  FROM sys.database_permissions g WHERE g.class = 1 AND g.major_id IN (${ids}) ORDER BY g.minor_id`;

export interface TriggerRow {
  name: string;
  isDisabled: boolean;
  sql: string | null;
  /** The options under which it was made, and so runs. */
  ansiNulls: boolean | null;
  quotedNames: boolean | null;
}

export const triggersSql = (ids: string): Query<TriggerRow> => `
  SELECT t.parent_id AS id, t.name, t.is_disabled AS isDisabled, OBJECT_DEFINITION(t.object_id) AS [sql],
    m.uses_ansi_nulls AS ansiNulls, m.uses_quoted_identifier AS quotedNames
  FROM sys.triggers t LEFT JOIN sys.sql_modules m ON m.object_id = t.object_id
  WHERE t.parent_class = 1 AND t.parent_id IN (${ids})`;

export interface TriggerOrderRow {
  name: string;
  /** `INSERT`, `UPDATE` or `DELETE`. */
  event: string;
  isFirst: boolean;
}

export const triggerOrdersSql = (ids: string): Query<TriggerOrderRow> => `
  SELECT t.parent_id AS id, t.name, e.type_desc AS [event], e.is_first AS isFirst
  FROM sys.triggers t JOIN sys.trigger_events e ON e.object_id = t.object_id
  WHERE t.parent_class = 1 AND t.parent_id IN (${ids}) AND (e.is_first = 1 OR e.is_last = 1)`;

export interface TraitRow {
  /** NULL where the schema's owner owns the table. */
  owner: string | null;
  isCaptured: boolean;
  isTracked: number;
  isPublished: number;
  isTemporal: number;
  hasFullText: number;
  isPartitioned: number;
  isCompressed: number;
}

export const traitsSql = (ids: string): Query<TraitRow> => `
  SELECT t.object_id AS id, CASE WHEN t.principal_id IS NOT NULL THEN USER_NAME(t.principal_id) END AS [owner],
    t.is_tracked_by_cdc AS isCaptured, CAST(t.temporal_type AS int) AS isTemporal,
    CASE WHEN t.is_replicated = 1 OR t.is_merge_published = 1 THEN 1 ELSE 0 END AS isPublished,
    (SELECT count(*) FROM sys.change_tracking_tables c WHERE c.object_id = t.object_id) AS isTracked,
    (SELECT count(*) FROM sys.fulltext_indexes f WHERE f.object_id = t.object_id) AS hasFullText,
    (SELECT count(*) FROM sys.partitions p WHERE p.object_id = t.object_id AND p.partition_number > 1) AS isPartitioned,
    (SELECT count(*) FROM sys.partitions p WHERE p.object_id = t.object_id AND p.data_compression IN (1, 2)) AS isCompressed
  FROM sys.tables t WHERE t.object_id IN (${ids})`;

/** Not every edition has this view. Class 1 is an object. */
export const auditsSql = (ids: string): string => `
  IF OBJECT_ID('sys.database_audit_specification_details') IS NOT NULL
  SELECT major_id AS id FROM sys.database_audit_specification_details WHERE class = 1 AND major_id IN (${ids})`;

export const policiesSql = (ids: string): string => `
  SELECT target_object_id AS id FROM sys.security_predicates WHERE target_object_id IN (${ids})`;

export const USES = `
  SELECT DISTINCT referencing_id AS id, referenced_id AS used FROM sys.sql_expression_dependencies
  WHERE referencing_class = 1 AND referenced_class = 1 AND referenced_id IS NOT NULL`;

/** Without VIEW SERVER STATE, or VIEW DATABASE STATE in Azure, this is refused. */
export const HOLDERS = `
  SELECT DISTINCT CONCAT('session ', s.session_id, ' (login ', s.login_name, ', ', s.program_name, ', ', s.status, ')')
  FROM sys.dm_tran_locks l JOIN sys.dm_exec_sessions s ON s.session_id = l.request_session_id
  WHERE l.resource_database_id = DB_ID() AND l.resource_type = 'OBJECT' AND l.request_status LIKE 'GRANT%' AND s.session_id <> @@SPID`;

export const RUN_LOCK = `
  DECLARE @result int;
  EXEC @result = sp_getapplock @Resource = 'DataPortal', @LockMode = 'Exclusive', @LockOwner = 'Session', @LockTimeout = 0;
  SELECT @result`;

export const liveTriggersSql = (ids: string): Query<{ name: string; sql: string | null; canAlter: number }> => `
  SELECT t.parent_id AS id, t.name, OBJECT_DEFINITION(t.object_id) AS [sql],
    HAS_PERMS_BY_NAME(QUOTENAME(OBJECT_SCHEMA_NAME(t.parent_id)) + '.' + QUOTENAME(OBJECT_NAME(t.parent_id)), 'OBJECT', 'ALTER') AS canAlter
  FROM sys.triggers t WHERE t.parent_class = 1 AND t.is_disabled = 0 AND t.parent_id IN (${ids})`;

/** The server stores such a default as `(NEXT VALUE FOR [schema].[name])`, with the schema only if it was given. */
export const sequenceDefaultsSql = (ids: string): Query<Record<'column' | 'name' | 'current' | 'step', string>> => `
  SELECT d.parent_object_id AS id, COL_NAME(d.parent_object_id, d.parent_column_id) AS [column],
    QUOTENAME(SCHEMA_NAME(s.schema_id)) + '.' + QUOTENAME(s.name) AS name, CAST(s.current_value AS varchar(40)) AS [current],
    CAST(s.increment AS varchar(40)) AS step
  FROM sys.default_constraints d JOIN sys.sequences s ON d.definition IN
    ('(NEXT VALUE FOR ' + QUOTENAME(SCHEMA_NAME(s.schema_id)) + '.' + QUOTENAME(s.name) + ')', '(NEXT VALUE FOR ' + QUOTENAME(s.name) + ')')
  WHERE d.parent_object_id IN (${ids})`;
