-- Replaces all that reads the real clock. Ours is the setting sqldojo.now, in seconds since 1970.

CALL pg_sqldojo.hide(
  'now\(|(transaction|statement|clock)_timestamp|timeofday|age\(timestamp[^,]*$|gen_random_uuid|uuidv[47]\(\)'
  '|timezone\((text,)?time with |timetz\(time without|pg_timezone_names|(date|time(stamp)?(tz)?)_in\('
);

CREATE FUNCTION now() RETURNS timestamptz STABLE
RETURN to_timestamp(pg_sqldojo.current_setting('sqldojo.now')::float8);
CREATE FUNCTION transaction_timestamp() RETURNS timestamptz STABLE RETURN now();
CREATE FUNCTION statement_timestamp() RETURNS timestamptz STABLE RETURN now();
CREATE FUNCTION clock_timestamp() RETURNS timestamptz STABLE RETURN now();
CREATE FUNCTION timeofday() RETURNS text STABLE RETURN to_char(now(), 'Dy Mon DD HH24:MI:SS.US YYYY TZ');
CREATE FUNCTION age(timestamptz) RETURNS interval STABLE RETURN age(now()::date::timestamptz, $1);
CREATE FUNCTION age(timestamp) RETURNS interval STABLE RETURN age(now()::date::timestamp, $1);

-- Keywords cannot be replaced, so clock.py and code.sql turn them into calls of these.
CREATE FUNCTION "current_date"() RETURNS date STABLE RETURN now()::date;
CREATE FUNCTION "current_timestamp"(integer DEFAULT 6) RETURNS timestamptz STABLE RETURN "timestamptz"(now(), $1);
CREATE FUNCTION "localtimestamp"(integer DEFAULT 6) RETURNS timestamp STABLE RETURN "timestamptz"(now(), $1)::timestamp;
CREATE FUNCTION "current_time"(integer DEFAULT 6) RETURNS timetz STABLE RETURN "timestamptz"(now(), $1)::timetz;
CREATE FUNCTION "localtime"(integer DEFAULT 6) RETURNS time STABLE RETURN "timestamptz"(now(), $1)::time;
ALTER DOMAIN information_schema.time_stamp SET DEFAULT now();

-- From random(), which is seeded, so that every worker loads the same rows.
CREATE FUNCTION pg_sqldojo.uuid(version text) RETURNS uuid
RETURN overlay(overlay(md5(random()::text) PLACING version FROM 13) PLACING '8' FROM 17)::uuid;
CREATE FUNCTION gen_random_uuid() RETURNS uuid RETURN pg_sqldojo.uuid('4');

-- A time of day has no date, so a zone's offset is today's.
CREATE FUNCTION pg_sqldojo.utc_offset(zone text) RETURNS interval STABLE
RETURN timezone(zone, now()) - timezone('UTC', now());
CREATE FUNCTION timezone(text, timetz) RETURNS timetz STABLE RETURN timezone(pg_sqldojo.utc_offset($1), $2);
CREATE FUNCTION timetz(time) RETURNS timetz STABLE RETURN (now()::date + $1)::timestamptz::timetz;
UPDATE pg_cast SET castfunc = 'timetz(time)'::regprocedure
WHERE (castsource, casttarget) = ('time'::regtype, 'timetz'::regtype);

CREATE OR REPLACE VIEW pg_timezone_names AS
SELECT name, abbrev, pg_sqldojo.utc_offset(':' || name) AS utc_offset, is_dst FROM pg_sqldojo.pg_timezone_names();
REVOKE SELECT ON pg_timezone_names FROM PUBLIC;
GRANT SELECT (name, utc_offset) ON pg_timezone_names TO PUBLIC;

-- Any text that becomes a date, be it in a literal, a cast, COPY, JSON or XML, goes through its type's input
-- function, which reads words such as 'today'. Ours first puts the task's date in their place.
CREATE FUNCTION pg_sqldojo.with_word(value text, word text, meaning text) RETURNS text STABLE
RETURN regexp_replace(value, '(?<![a-z])' || word || '(?![a-z])', ' ' || meaning || ' ', 'gi');
-- It is strict so that it is not inlined, which would cost each transaction its set-up.
CREATE FUNCTION pg_sqldojo.dated(text) RETURNS text STABLE STRICT RETURN
  pg_sqldojo.with_word(pg_sqldojo.with_word(pg_sqldojo.with_word(pg_sqldojo.with_word($1,
    'now', now()::text), 'today', to_char(now(), 'Mon DD YYYY')),
    'tomorrow', to_char(now()::date + 1, 'Mon DD YYYY')), 'yesterday', to_char(now()::date - 1, 'Mon DD YYYY'));

-- PL/pgSQL plans once a session, where SQL would for each literal. It takes no cstring, but takes this twin.
CREATE TYPE pg_sqldojo.raw;
CREATE FUNCTION pg_sqldojo.read(cstring) RETURNS pg_sqldojo.raw STRICT IMMUTABLE LANGUAGE internal AS 'cstring_in';
CREATE FUNCTION pg_sqldojo.write(pg_sqldojo.raw) RETURNS cstring STRICT IMMUTABLE LANGUAGE internal AS 'cstring_out';
CREATE TYPE pg_sqldojo.raw (INPUT = pg_sqldojo.read, OUTPUT = pg_sqldojo.write, LIKE = cstring);

-- A modifier below -1 asks for this in place of an error, and holds the precision. json.sql says why.
CREATE FUNCTION pg_sqldojo.stand_in() RETURNS text IMMUTABLE RETURN '4713-02-17 03:41:29.735113+15:59:59 BC';

DO $do$
DECLARE
  type name;
BEGIN
  FOREACH type IN ARRAY '{date,time,timetz,timestamp,timestamptz}'::name[] LOOP
    EXECUTE format($create$
      CREATE FUNCTION sqldojo_%1$s(text, integer) RETURNS %1$I STABLE RETURN pg_sqldojo.%1$s_in(
        textout(CASE WHEN $1 ~* 'now|day|tomorrow' THEN pg_sqldojo.dated($1) ELSE $1 END) %2$s
      );
      CREATE FUNCTION pg_sqldojo.read_%1$s(pg_sqldojo.raw, oid, integer) RETURNS %1$I STABLE STRICT
      LANGUAGE plpgsql AS $$
      BEGIN
        IF $3 OPERATOR(pg_catalog.>=) -1 THEN
          RETURN pg_catalog.sqldojo_%1$s($1::pg_catalog.text, $3);
        END IF;
        BEGIN
          RETURN pg_catalog.sqldojo_%1$s($1::pg_catalog.text, -3 OPERATOR(pg_catalog.-) $3);
        EXCEPTION WHEN data_exception THEN
          RETURN %3$L;
        END;
      END $$;
      UPDATE pg_type SET typinput = 'pg_sqldojo.read_%1$s'::regproc WHERE typname = %1$L
    $create$, type, CASE WHEN type != 'date' THEN ', 0, $2' END, pg_sqldojo.stand_in());
  END LOOP;
END $do$;

-- Unless its text has a date, this type too takes today's offset.
ALTER FUNCTION sqldojo_timetz RENAME TO sqldojo_dated_timetz;
CREATE FUNCTION sqldojo_timetz(text, integer) RETURNS timetz STABLE STRICT
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  value timetz := sqldojo_dated_timetz($1, $2);
  with_colons text := regexp_replace($1, $r$^\W*t?\s*(\d\d)(\d\d)(\d\d)?(?!\d)$r$, $r$\1:\2:0\3$r$, 'i');
BEGIN
  RETURN sqldojo_dated_timetz(to_char(now(), 'YYYY-MM-DD ') || with_colons, $2);
EXCEPTION WHEN data_exception THEN
  RETURN value;
END $$;

-- A JSON path gives a time of day its zone's offset on the real date, and no function of ours can step in.
CREATE FUNCTION sqldojo_in_utc(document anycompatible) RETURNS anycompatible STABLE LANGUAGE plpgsql AS $$
BEGIN
  IF pg_catalog.current_setting('timezone') OPERATOR(pg_catalog.!=) 'UTC' THEN
    PERFORM pg_catalog.sqldojo_refuse(
      'this JSON path could read the real clock in a time zone other than UTC. Take the text out, and cast it.'
    );
  END IF;
  RETURN document;
END $$;
DO $$
DECLARE
  each record;
BEGIN
  FOR each IN
    SELECT proname, pg_get_function_arguments(oid) AS takes, pg_get_function_result(oid) AS gives
    FROM pg_proc WHERE proname ~ '^jsonb_path_.*_tz$'
  LOOP
    CALL pg_sqldojo.hide(each.proname);
    EXECUTE format($create$
      CREATE FUNCTION %1$I(%2$s) RETURNS %3$s STABLE STRICT BEGIN ATOMIC
        SELECT pg_sqldojo.%1$I(sqldojo_in_utc($1), $2, $3, $4);
      END
    $create$, each.proname, each.takes, each.gives);
  END LOOP;
END $$;

-- What later versions add. Only an input function in C can report bad text without raising an error.
DO $do$
BEGIN
  IF to_regproc('pg_input_is_valid') IS NOT NULL THEN
    ALTER FUNCTION pg_input_error_info RENAME TO sqldojo_input_error_info;
    CALL pg_sqldojo.hide('pg_input_is_valid');
    CREATE FUNCTION pg_input_error_info(
      value text, type_name text, OUT message text, OUT detail text, OUT hint text, OUT sql_error_code text
    ) STABLE STRICT LANGUAGE plpgsql AS $$
    BEGIN
      SELECT * INTO message, detail, hint, sql_error_code FROM pg_catalog.sqldojo_input_error_info(value, type_name);
    EXCEPTION WHEN data_exception THEN
      GET STACKED DIAGNOSTICS message = MESSAGE_TEXT, hint = PG_EXCEPTION_HINT, sql_error_code = RETURNED_SQLSTATE;
      hint := nullif(hint, '');
    END $$;
    CREATE FUNCTION pg_input_is_valid(text, text) RETURNS boolean STABLE STRICT
    RETURN (pg_input_error_info($1, $2)).message IS NULL;
  END IF;
  IF to_regprocedure('pg_sqldojo.timezone(timetz)') IS NOT NULL THEN
    CREATE FUNCTION timezone(timetz) RETURNS timetz STABLE RETURN timezone(current_setting('timezone'), $1);
  END IF;
  IF to_regproc('pg_sqldojo.uuidv7') IS NOT NULL THEN
    CREATE FUNCTION uuidv4() RETURNS uuid RETURN pg_sqldojo.uuid('4');
    CREATE FUNCTION uuidv7() RETURNS uuid RETURN pg_sqldojo.uuid('7');
  END IF;
END $do$;
