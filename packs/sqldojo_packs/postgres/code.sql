-- The clock's keywords in SQL that is held in text: a body, or what EXECUTE or an extension runs. Such text
-- may be made while a statement runs, so it is rewritten in the server.

-- Blanks and comments are tokens too, so that together they are the text.
CREATE FUNCTION sqldojo_tokens(rest text) RETURNS text[] STABLE LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $body$
DECLARE
  letter constant text := $$[^\x01-@\[-^`{-\x7f]$$;
  tag constant text := format($$\$(?:%s(?:%1$s|\d)*)?[$]$$, letter);
  -- A string goes on after a line break.
  quotes constant text := $$'(?:[ \t\f]*(?:--[^\n\r]*)?[\n\r](?:\s|--[^\n\r]*[\n\r])*)?'$$;
  escaped constant text := format($$'(?:[^'\\]|\\.|%s)*'$$, quotes);
  plain constant text := format($$'(?:[^']|%s)*'$$, quotes);
  -- No pattern finds the end of a dollar quote or a nested comment, so those first take all the rest.
  pattern constant text := format(
    $$(?:%s|/\*).*|[eE]%s|(?:[uU]&)?%s|(?:[uU]&)?(?:"[^"]*")+|--[^\n\r]*|\s+|%s(?:%4$s|[\d$])*|.$$, tag, escaped, plain, letter
  );
  tokens text[] := '{}';
  opening text;
  size integer;
BEGIN
  WHILE rest != '' LOOP
    tokens := tokens || ARRAY(SELECT match[1] FROM regexp_matches(rest, pattern, 'g') match);
    rest := tokens[cardinality(tokens)];
    opening := substring(rest FROM '^(?:/[*]|' || tag || ')');
    IF opening = '/*' THEN
      SELECT min(ending) INTO size FROM (
        SELECT sum(length(match[1])) OVER so_far, sum((match[1] = '/*')::int - (match[1] = '*/')::int) OVER so_far
        FROM regexp_matches(rest, '/[*]|[*]/|[^/*]+|.', 'g') WITH ORDINALITY pieces (match, place)
        WINDOW so_far AS (ORDER BY place)
      ) depths (ending, depth) WHERE depth = 0;
    ELSE
      size := nullif(strpos(substr(rest, length(opening) + 1), opening), 0) + 2 * length(opening) - 1;
    END IF;
    EXIT WHEN size IS NULL;
    tokens[cardinality(tokens)] := left(rest, size);
    rest := substr(rest, size + 1);
  END LOOP;
  RETURN tokens;
END $body$;

CREATE FUNCTION sqldojo_is_string(token text) RETURNS boolean IMMUTABLE RETURN token ~* $$^((e|u&)?'|\$\D).$$;

-- Turns keywords into calls, in bodies too, and has each EXECUTE call this on its text. clock.py undoes it.
CREATE FUNCTION sqldojo_frozen(sql text) RETURNS text STABLE STRICT LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $body$
DECLARE
  tokens text[];
  words text[];
  places integer[];
  token text;
  word text;
  before text;
  tag text;
  body text;
  frozen text;
  -- Of brackets, while in the expression that follows EXECUTE.
  depth integer;
BEGIN
  IF sql !~* $$current_(date|time)|localtime|execute|conforming|json_|\m(do|language)\M$$ THEN
    RETURN sql;
  END IF;
  tokens := sqldojo_tokens(sql);
  SELECT array_agg(lower(piece COLLATE "C")), array_agg(place) INTO words, places
  FROM unnest(tokens) WITH ORDINALITY pieces (piece, place) WHERE piece !~ $$^([ \t\n\r\f\v]|--|/\*)$$;
  FOR n IN 1 .. coalesce(cardinality(words), 0) LOOP
    word := words[n];
    before := coalesce(words[n - 1], '');
    -- One dot makes it a column's name. Two make it a loop's bound.
    CONTINUE WHEN before = '.' AND words[n - 2] != '.' AND word ~ '^[a-z]';
    token := tokens[places[n]];
    IF word IN ('current_date', 'current_timestamp', 'current_time', 'localtimestamp', 'localtime') THEN
      CONTINUE WHEN before = 'as';
      token := format('"%s"%s', word, CASE WHEN words[n + 1] IS DISTINCT FROM '(' THEN '()' END);
    ELSIF (before IN ('as', 'do') OR words[n - 3 : n - 2] = '{do,language}') AND sqldojo_is_string(word) THEN
      IF words[n + 1] = 'uescape' THEN
        PERFORM sqldojo_refuse('a body with UESCAPE could read the real clock. Write it between dollar signs.');
      END IF;
      EXECUTE 'SELECT ' || token INTO body;
      frozen := sqldojo_frozen(body);
      CONTINUE WHEN frozen = body;
      tag := substring(token FROM '^[$][^$]*[$]');
      token := CASE WHEN strpos(frozen, tag) = 0 THEN tag || frozen || tag ELSE ' ' || quote_literal(frozen) END;
    ELSIF btrim(word, '"') = 'standard_conforming_strings' THEN
      PERFORM sqldojo_refuse('changing standard_conforming_strings could hide the real clock in a string.');
    ELSIF word = 'execute' AND depth IS NULL AND words[1] IN ('begin', 'declare', '<', '#') THEN
      CONTINUE WHEN before NOT IN (';', 'begin', 'then', 'else', 'loop', 'query', 'in', 'for');
      CONTINUE WHEN words[n + 1] IN ('on', ',', ':', '=', 'else', 'end', 'when');
      token := token || ' pg_catalog.sqldojo_frozen((SELECT ';
      depth := 0;
    ELSIF depth = 0 AND word IN (';', 'into', 'using', 'loop') THEN
      token := ')::pg_catalog.text /*sqldojo*/)' || token;
      depth := NULL;
    ELSE
      depth := depth + (word IN ('(', '['))::int - (word IN (')', ']'))::int;
    END IF;
    tokens[places[n]] := token;
  END LOOP;
  IF words && '{json_value,json_query,json_exists,json_table}' AND to_regtype('"sqldojo value date"') IS NOT NULL THEN
    tokens := sqldojo_fit_json(tokens, words, places);
  END IF;
  RETURN array_to_string(tokens, '');
END $body$;

-- tablefunc's functions return records of any shape, so none of ours can stand in for them. They take this.
CREATE DOMAIN sqldojo_query AS text CHECK (
  CASE WHEN sqldojo_frozen(VALUE) ~ '"(current_(date|time)|localtime)(stamp)?"\s*[(/-]|sqldojo_in_utc' THEN sqldojo_refuse(
    'CURRENT_DATE and its like would read the real clock in the text of a query. Write now() or now()::date.'
  ) END IS NULL
);

CREATE FUNCTION pg_sqldojo.freeze_extensions() RETURNS event_trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  each regprocedure;
BEGIN
  FOR each IN SELECT oid FROM pg_proc WHERE proname ~ '^(uuid_generate_v(1|1mc|4)|gen_random_uuid)$' AND probin != ''
  LOOP
    EXECUTE format('CREATE OR REPLACE FUNCTION %s RETURNS uuid RETURN pg_catalog.gen_random_uuid()', each);
  END LOOP;
  UPDATE pg_proc SET proargtypes = array_to_string(
    array_replace(proargtypes::oid[], 'text'::regtype::oid, 'sqldojo_query'::regtype::oid), ' '
  )::oidvector
  WHERE probin ~ 'tablefunc$';
END $$;
CREATE EVENT TRIGGER sqldojo ON ddl_command_end WHEN TAG IN ('CREATE EXTENSION')
EXECUTE FUNCTION pg_sqldojo.freeze_extensions();
ALTER EVENT TRIGGER sqldojo ENABLE ALWAYS;
