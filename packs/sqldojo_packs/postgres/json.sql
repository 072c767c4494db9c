-- Fits JSON_VALUE, JSON_QUERY, JSON_EXISTS and JSON_TABLE, which came with version 17, to clock.sql.
-- `tokens`, `words` and `places` are those of sqldojo_frozen. `depths` counts the brackets open after each word.

-- ON ERROR catches only what C code reports, such as a domain's check, and our input functions are not in C. So
-- each type of date or time has a domain, whose modifier makes them give a stand-in that the check rejects.
SET sqldojo.now = 0;
DO $$
DECLARE
  each record;
BEGIN
  FOR each IN
    SELECT format_type(base, digits) AS name, base::regtype, oid::regtype AS item, digits
    FROM pg_type, unnest(ARRAY[oid, typarray]) base, generate_series(-1, 6) digits
    WHERE typinput::text ~ '^pg_sqldojo\.read_' AND (typname != 'date' OR digits = -1)
      AND current_setting('server_version_num')::integer >= 170000
  LOOP
    EXECUTE format(
      'CREATE DOMAIN "sqldojo query %1$s" AS %2$s CHECK (%3$L::%4$s != %5$s (VALUE));'
      'CREATE DOMAIN "sqldojo value %1$s" AS %2$s',
      each.name, each.base, pg_sqldojo.stand_in(), each.item, CASE WHEN each.base != each.item THEN 'ALL' END
    );
    UPDATE pg_type SET typtypmod = -3 - each.digits WHERE typname = 'sqldojo query ' || each.name;
    -- JSON_VALUE converts by other rules if its domain has a check. This one only reads text as the first does.
    UPDATE pg_type SET typelem = quote_ident('sqldojo query ' || each.name)::regtype
    WHERE typname = 'sqldojo value ' || each.name;
  END LOOP;
END $$;

-- If these words start with such a type and let errors pass, puts the domain in its place and gives the type.
CREATE FUNCTION sqldojo_use_domain(INOUT tokens text[], words text[], places integer[], call text, OUT type text)
STABLE LANGUAGE plpgsql AS $body$
DECLARE
  clause constant text := array_to_string(words, ' ');
  written constant text := substring(clause FROM
    $$^(?:pg_catalog \. )?"?(?:date|time(?:stamp)?(?:tz)?)"?(?: \( \d \))?(?: with(?:out)? time zone)?$$
    || $$(?: array)?(?: \[ (?:\d )*\])*(?=$| [^.])$$
  );
  is_query constant boolean :=
    call = 'json_query' OR (call = 'json_table' AND (words && '{wrapper,quotes,format}' OR written ~ '\[|array'));
BEGIN
  IF written IS NOT NULL AND clause !~ 'error on error$' THEN
    type := format_type(to_regtype(written), to_regtypemod(written));
    tokens[places[1]] := format('"sqldojo %s %s"', CASE WHEN is_query THEN 'query' ELSE 'value' END, type);
    FOR n IN 2 .. regexp_count(written, '\S+') LOOP
      tokens[places[n]] := '';
    END LOOP;
  END IF;
END $body$;

-- The first and last words of each of JSON_TABLE's columns, in the order of its result.
CREATE FUNCTION sqldojo_json_columns(words text[], depths integer[], start integer, last integer)
RETURNS TABLE (name integer, ending integer) STABLE BEGIN ATOMIC
  SELECT name, ending FROM (
    SELECT list, before + 1, lead(before, 1, closing) OVER (PARTITION BY list ORDER BY before) - 1
    FROM generate_series(start, last) list, array_position(depths, depths[list] - 1, list) closing,
      generate_series(list, closing) before
    WHERE words[list - 1] = 'columns' AND words[list] = '(' AND depths[before] = depths[list]
      AND (before = list OR words[before] = ',')
  ) items (list, name, ending)
  WHERE words[name] != 'nested' OR NOT (words[name + 1] = 'path' OR sqldojo_is_string(words[name + 1]))
  ORDER BY list, name;
END;

-- Whether this token is a path that may give a time of day a zone.
CREATE FUNCTION sqldojo_adds_zone(token text) RETURNS boolean STABLE LANGUAGE plpgsql AS $body$
DECLARE
  path text;
BEGIN
  IF sqldojo_is_string(token) THEN
    EXECUTE 'SELECT ' || token INTO path;
    path := CASE WHEN pg_input_is_valid(path, 'jsonpath') THEN path::jsonpath END;
  END IF;
  RETURN path ~ $$\.time_tz\($$ OR (path ~ $$\.(date)?time\($$ AND path ~ '[<=>]');
END $body$;

-- Guards the calls that may add a zone, and has all use the domains. Those are cast back, as arrays of them and
-- PL/pgSQL's results would not pass for the types' own.
CREATE FUNCTION sqldojo_fit_json(tokens text[], words text[], places integer[]) RETURNS text[] STABLE
LANGUAGE plpgsql AS $body$
DECLARE
  depths constant integer[] := ARRAY(
    SELECT sum((word IN ('(', '['))::int - (word IN (')', ']'))::int) OVER (ORDER BY n)
    FROM unnest(words) WITH ORDINALITY each (word, n)
  );
  last integer;
  part record;
  each record;
  type text;
  shown text[];
BEGIN
  FOR n IN 1 .. cardinality(words) LOOP
    CONTINUE WHEN words[n] !~ '^json_(value|query|exists|table)$' OR words[n + 1] != '(' OR words[n - 1] = '.';
    last := array_position(depths, depths[n], n + 1);
    SELECT
      min(i) FILTER (WHERE words[i] = ',' OR words[i : i + 1] = '{format,json}') AS after_document,
      min(i + 1) FILTER (WHERE words[i] = ',') AS path,
      max(i + 1) FILTER (WHERE words[i] IN ('returning', 'columns') AND words[i - 1] != 'as') AS result
    INTO part FROM generate_series(n + 1, last) i WHERE depths[i] = depths[n] + 1;
    CONTINUE WHEN part.path IS NULL;

    -- A path that is computed may be any path.
    IF NOT sqldojo_is_string(words[part.path]) OR words[part.path + 1] !~ '^[a-z)]'
      OR words[part.path + 1] IN ('collate', 'operator', 'uescape')
      OR (SELECT bool_or(sqldojo_adds_zone(tokens[place])) FROM unnest(places[part.path : last]) place)
    THEN
      tokens[places[n + 1]] := '(sqldojo_in_utc(';
      tokens[places[part.after_document]] := ')' || tokens[places[part.after_document]];
    END IF;

    IF words[n] != 'json_table' THEN
      SELECT * INTO tokens, type
      FROM sqldojo_use_domain(tokens, words[part.result : last - 1], places[part.result : last], words[n]);
      CONTINUE WHEN type IS NULL;
      tokens[places[n]] := 'CAST(' || tokens[places[n]];
      tokens[places[last]] := format(') AS %s)', type);
      CONTINUE;
    END IF;

    shown := '{}';
    FOR each IN SELECT * FROM sqldojo_json_columns(words, depths, part.result, last) LOOP
      SELECT * INTO tokens, type
      FROM sqldojo_use_domain(tokens, words[each.name + 1 : each.ending], places[each.name + 1 : last], words[n]);
      shown := shown || concat('json_table.', tokens[places[each.name]], '::' || type);
    END LOOP;
    CONTINUE WHEN shown::text !~ '::';
    tokens[places[n]] := format(
      '%s(SELECT %s FROM JSON_TABLE', CASE WHEN words[n - 1] != 'lateral' THEN 'LATERAL ' END, array_to_string(shown, ', ')
    );
    -- Unless an alias follows, it keeps the name that it had.
    tokens[places[last]] := CASE WHEN coalesce(words[last + 1], ';') IN (
      SELECT word FROM pg_get_keywords() WHERE catcode IN ('R', 'T') AND word != 'as' UNION VALUES (','), (';'), (')')
    ) THEN ') json_table) json_table ' ELSE ') json_table)' END;
  END LOOP;
  RETURN tokens;
END $body$;
