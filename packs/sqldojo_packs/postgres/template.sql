-- Run once by the superuser in template1, from which every database is copied, and followed by clock.sql,
-- code.sql and json.sql. What they create goes into pg_catalog.

CREATE ROLE sqldojo LOGIN BYPASSRLS;
CREATE ROLE sqldojo_reader ROLE sqldojo;
GRANT SET ON PARAMETER session_replication_role TO sqldojo;

-- Whatever acts on the server is volatile, so all such functions go but for a few, even those of a later
-- version. So do the stable ones that run SQL text, show other statements or settings, or go by
-- the real time.
DO $$
BEGIN
  EXECUTE (
    SELECT format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', string_agg(oid::regprocedure::text, ', '))
    FROM pg_proc
    WHERE pronamespace = 'pg_catalog'::regnamespace
      AND (
        provolatile = 'v'
        AND proname !~ '^(random|random_normal|setseed|array_sample|array_shuffle|(next|curr|set|last)val)$'
        AND proname !~ '^(pg_lock_status|pg_sequence_last_value|pg_partition_.*|plpgsql_.*)$'
        AND prorettype::regtype::text !~ '^(trigger|.*_handler)$'
        OR proname ~ '^pg_stat_get_|_to_xml|^pg_(prepared_statement|cursor)$|^pg_.*_time$'
        OR proname ~ '^pg_(show_all_settings|settings_get_flags|timezone_abbrevs.*)$'
      )
  );
END $$;

-- A built-in function is called by its number, whatever the catalog says of it. So one that we replace is
-- moved to this schema, which no query may use. A body written with RETURN has its names looked up now, and
-- can still call it.
SET allow_system_table_mods = on;
CREATE SCHEMA pg_sqldojo;
CREATE PROCEDURE pg_sqldojo.hide(names text) BEGIN ATOMIC
  UPDATE pg_proc SET pronamespace = 'pg_sqldojo'::regnamespace WHERE oid::regprocedure::text ~ ('^(' || names || ')');
END;

CREATE FUNCTION sqldojo_refuse(reason text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  RAISE insufficient_privilege USING MESSAGE = reason;
END $$;

-- Real databases' views and triggers read their application's own settings, and those of the language.
CALL pg_sqldojo.hide('current_setting');
CREATE FUNCTION pg_sqldojo.readable(name text) RETURNS text STABLE RETURN CASE
  WHEN name ~* '^(?!sqldojo\.).*\.|^(application_name|search_path|timezone|datestyle|server_version(_num)?)$' THEN name
  ELSE sqldojo_refuse(format('the setting %s is no part of the task''s data.', name))
END;
CREATE FUNCTION current_setting(text, boolean DEFAULT false) RETURNS text STABLE STRICT
RETURN pg_sqldojo.current_setting(pg_sqldojo.readable($1), $2);

-- For refill.py. A new row may go into a gap that earlier rows left, and would then be read out of turn. This
-- takes the places of new rows, moves them until those ascend, and gives the new places.
CREATE FUNCTION sqldojo_in_order(relation regclass, places tid[]) RETURNS tid[] LANGUAGE plpgsql AS $$
DECLARE
  move text;
  place tid;
BEGIN
  FOR n IN 2 .. cardinality(places) LOOP
    WHILE places[n] < places[n - 1] LOOP
      move := coalesce(move, (
        SELECT format(
          'WITH gone AS (DELETE FROM ONLY %1$s WHERE ctid = $1 RETURNING *) '
          'INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM gone RETURNING ctid',
          relation, string_agg(quote_ident(attname), ', ')
        ) FROM pg_catalog.pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
      ));
      EXECUTE move INTO place USING places[n];
      places[n] := place;
    END LOOP;
  END LOOP;
  RETURN places;
END $$;

-- For writes.py. Checks what is deferred, as a commit would.
CREATE FUNCTION sqldojo_settle() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  names text;
BEGIN
  SET CONSTRAINTS ALL IMMEDIATE;
  SELECT string_agg(format('%s.%I', connamespace::regnamespace, conname), ', ') INTO names
  FROM pg_catalog.pg_constraint WHERE condeferred;
  IF names IS NOT NULL THEN
    EXECUTE format('SET CONSTRAINTS %s DEFERRED', names);
  END IF;
END $$;

-- The tables that this transaction may have changed, by its locks. Partitions count as their table.
CREATE FUNCTION sqldojo_written(OUT name text, OUT query text, OUT is_redefined boolean, OUT pages bigint)
RETURNS SETOF record LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY
  SELECT
    CASE WHEN pg_table_is_visible(root.oid) THEN root.relname::text ELSE nspname || '.' || root.relname END,
    format('SELECT * FROM %I.%I', nspname, root.relname),
    bool_or(mode = 'AccessExclusiveLock'),
    sum(own.relpages)
  FROM pg_catalog.pg_lock_status()
  JOIN pg_catalog.pg_class own ON own.oid = relation
  JOIN pg_catalog.pg_class root ON root.oid = coalesce(pg_partition_root(own.oid), own.oid)
  JOIN pg_catalog.pg_namespace n ON n.oid = root.relnamespace
  WHERE pid = pg_backend_pid() AND mode IN ('RowExclusiveLock', 'AccessExclusiveLock')
    AND own.relkind IN ('r', 'p') AND own.relpersistence != 't' AND own.oid >= 16384
  GROUP BY root.oid, root.relname, nspname
  ORDER BY 1;
END $$;
