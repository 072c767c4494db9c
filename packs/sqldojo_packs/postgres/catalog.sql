-- The structure of a database, as one JSON document. introspect.py has its shape.
WITH RECURSIVE
own_schemas AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname != 'information_schema'),
extensions_own AS (SELECT objid FROM pg_depend WHERE deptype = 'e'),
relations AS (
  SELECT c.*, nspname FROM pg_class c JOIN own_schemas n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'v', 'm') AND c.oid NOT IN (TABLE extensions_own)
),
types AS (SELECT t.* FROM pg_type t JOIN own_schemas n ON n.oid = typnamespace),
-- For each domain, the type at the bottom of it.
domains (oid, base, modifier, not_null) AS (
  SELECT t.oid, t.typbasetype, t.typtypmod, t.typnotnull FROM types t JOIN pg_type b ON b.oid = t.typbasetype
  WHERE b.typtype != 'd'
  UNION ALL
  SELECT t.oid, base, modifier, not_null OR typnotnull FROM types t JOIN domains d ON d.oid = typbasetype
),
enums AS (SELECT enumtypid, array_agg(enumlabel::text ORDER BY enumsortorder) AS labels FROM pg_enum GROUP BY 1),
-- Composite types whose fields each become one value in JSON.
flat_records AS (
  SELECT attrelid FROM pg_attribute JOIN pg_type f ON f.oid = atttypid
  LEFT JOIN domains d ON d.oid = f.oid JOIN pg_type b ON b.oid = coalesce(base, f.oid)
  WHERE attrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c') AND attnum > 0
  GROUP BY 1 HAVING bool_and(b.typcategory NOT IN ('A', 'C') AND b.typname NOT IN ('json', 'jsonb', 'hstore'))
),
serials AS (
  SELECT objid, refobjid, refobjsubid FROM pg_depend d JOIN pg_sequence s ON seqrelid = objid
  WHERE deptype IN ('a', 'i') AND classid = 'pg_class'::regclass
),
columns AS (
  SELECT attrelid, attnum, json_build_object(
    'name', attname,
    'sql_name', quote_ident(attname),
    'declared_type', format_type(atttypid, atttypmod),
    'type', format_type(t.oid, coalesce(modifier, atttypmod)),
    'type_name', CASE
      WHEN typcategory = 'A' THEN 'array' WHEN typtype = 'r' THEN 'range'
      WHEN typrelid IN (TABLE flat_records) THEN 'record' ELSE typname
    END,
    'not_null', attnotnull OR coalesce(not_null, false),
    'generated', attgenerated != '',
    'identity', attidentity,
    'owns_sequence', (attrelid, attnum) IN (SELECT refobjid, refobjsubid FROM serials),
    'sequence', (
      SELECT min(seqrelid::regclass::text) FROM pg_sequence
      WHERE seqrelid IN (SELECT objid FROM serials WHERE (refobjid, refobjsubid) = (attrelid, attnum))
        OR seqrelid IN (SELECT refobjid FROM pg_depend WHERE (classid, objid) = ('pg_attrdef'::regclass, a.oid))
    ),
    'default', pg_get_expr(adbin, adrelid),
    'collation', CASE WHEN attcollation != typcollation THEN attcollation::regcollation::text END,
    'choices', coalesce(labels, '{}'),
    'comment', description
  ) AS document
  FROM pg_attribute
  JOIN relations r ON r.oid = attrelid
  LEFT JOIN domains d ON d.oid = atttypid
  JOIN pg_type t ON t.oid = coalesce(base, atttypid)
  LEFT JOIN enums ON enumtypid = t.oid
  LEFT JOIN pg_attrdef a ON (adrelid, adnum) = (attrelid, attnum)
  LEFT JOIN pg_description ON (objoid, classoid, objsubid) = (attrelid, 'pg_class'::regclass, attnum)
  WHERE attnum > 0 AND NOT attisdropped
),
constraints AS (
  SELECT conrelid, oid, json_build_object(
    'kind', contype,
    'sql', pg_get_constraintdef(oid, true),
    'columns', coalesce(conkey, '{}'),
    'parent', confrelid::bigint,
    'parent_columns', coalesce(confkey, '{}')
  ) AS document
  FROM pg_constraint WHERE contype IN ('p', 'u', 'f', 'c', 'x') AND conparentid = 0
),
indexes AS (
  SELECT indrelid, indexrelid, json_build_object(
    'sql', CASE WHEN NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype != 'f')
      THEN pg_get_indexdef(indexrelid, 0, true) END,
    'is_unique', indisunique,
    'key', CASE WHEN indisunique AND indpred IS NULL AND indexprs IS NULL THEN (indkey::int2[])[0:indnkeyatts - 1] END
  ) AS document
  FROM pg_index WHERE indrelid IN (SELECT oid FROM relations)
),
-- What tables and views may need, as statements.
definitions (stage, oid, sql) AS (
  SELECT 1, oid, format('CREATE SCHEMA %I', nspname) FROM own_schemas WHERE nspname != 'public'
  UNION ALL
  SELECT 2, 0, 'SET search_path = ' || current_setting('search_path') WHERE current_schemas(false) != '{public}'
  UNION ALL
  SELECT 2, oid, format('CREATE EXTENSION %I SCHEMA %s', extname, extnamespace::regnamespace)
  FROM pg_extension WHERE extname != 'plpgsql'
  UNION ALL
  SELECT 3, t.oid, CASE typtype
    WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype,
      (SELECT string_agg(quote_literal(label), ', ') FROM enums, unnest(labels) label WHERE enumtypid = t.oid))
    WHEN 'd' THEN concat_ws(' ', 'CREATE DOMAIN', t.oid::regtype, 'AS', format_type(typbasetype, typtypmod),
      'DEFAULT ' || typdefault, CASE WHEN typnotnull THEN 'NOT NULL' END,
      (SELECT string_agg(pg_get_constraintdef(oid, true), ' ') FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'))
    WHEN 'r' THEN format('CREATE TYPE %s AS RANGE (subtype = %s)', t.oid::regtype,
      (SELECT rngsubtype::regtype FROM pg_range WHERE rngtypid = t.oid))
    ELSE format('CREATE TYPE %s AS (%s)', t.oid::regtype,
      (SELECT string_agg(format('%I %s', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum)
       FROM pg_attribute WHERE attrelid = typrelid AND NOT attisdropped))
    END
  FROM types t LEFT JOIN pg_class c ON c.oid = typrelid WHERE typtype IN ('e', 'd', 'r') OR relkind = 'c'
  UNION ALL
  SELECT 4, seqrelid, format('CREATE SEQUENCE %s', seqrelid::regclass) FROM pg_sequence
  WHERE seqrelid NOT IN (SELECT objid FROM serials)
  UNION ALL
  SELECT 5, p.oid, rtrim(pg_get_functiondef(p.oid), E'\n') FROM pg_proc p JOIN own_schemas n ON n.oid = pronamespace
  WHERE prokind IN ('f', 'p') AND prolang != (SELECT oid FROM pg_language WHERE lanname = 'internal')
)
SELECT json_build_object(
  'relations', ARRAY(
    SELECT json_build_object(
      'oid', r.oid::bigint,
      'namespace', nspname,
      'name', relname,
      'sql_name', r.oid::regclass::text,
      'is_on_path', pg_table_is_visible(r.oid),
      'kind', relkind,
      'root', CASE WHEN relispartition THEN pg_partition_root(r.oid)::oid::bigint END,
      'query', CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(r.oid, true) END,
      'sources', ARRAY(
        SELECT DISTINCT refobjid::bigint FROM pg_rewrite w JOIN pg_depend ON objid = w.oid
        WHERE ev_class = r.oid AND rulename = '_RETURN' AND refobjid != r.oid AND refclassid = 'pg_class'::regclass
      ),
      'triggers', ARRAY(
        SELECT json_build_array(pg_get_functiondef(tgfoid), pg_get_triggerdef(oid, true)) FROM pg_trigger
        WHERE tgrelid = r.oid AND NOT tgisinternal AND tgenabled != 'D' ORDER BY tgname
      ),
      'rules', ARRAY(SELECT pg_get_ruledef(oid, true) FROM pg_rewrite WHERE ev_class = r.oid AND rulename != '_RETURN'),
      'comment', obj_description(r.oid, 'pg_class'),
      'columns', coalesce(c.documents, '{}'),
      'constraints', coalesce(k.documents, '[]'),
      'indexes', coalesce(u.documents, '[]')
    )
    FROM relations r
    LEFT JOIN (SELECT attrelid, json_object_agg(attnum, document ORDER BY attnum) AS documents FROM columns GROUP BY 1) c
      ON attrelid = r.oid
    LEFT JOIN (SELECT conrelid, json_agg(document ORDER BY oid) AS documents FROM constraints GROUP BY 1) k
      ON conrelid = r.oid
    LEFT JOIN (SELECT indrelid, json_agg(document ORDER BY indexrelid) AS documents FROM indexes GROUP BY 1) u
      ON indrelid = r.oid
    ORDER BY r.oid
  ),
  'definitions', ARRAY(SELECT sql FROM definitions WHERE oid NOT IN (TABLE extensions_own) ORDER BY stage, oid),
  'is_plain', NOT EXISTS (
    SELECT FROM relations WHERE relkind IN ('m', 'p') OR relhassubclass
    UNION ALL SELECT FROM pg_proc WHERE prosecdef AND proowner = 'sqldojo'::regrole
    UNION ALL SELECT FROM pg_policy
  ),
  'sequences', (
    SELECT coalesce(json_object_agg(seqrelid, json_build_array(coalesce(last, seqstart), last IS NOT NULL)), '{}')
    FROM pg_sequence, pg_sequence_last_value(seqrelid) last
  ),
  'arrays', (
    SELECT coalesce(json_object_agg(typarray, coalesce(base, t.oid)::bigint), '{}')
    FROM types t LEFT JOIN domains d USING (oid) WHERE typarray != 0 AND typtype != 'c'
  )
)
