CREATE TABLE "<marquee>table</marquee>" (
  n INTEGER NOT NULL,
  "<marquee>column</marquee>" TEXT NOT NULL,
  a_column_with_a_name_far_too_long_to_fit_on_the_screen_of_any_phone_that_is_sold TEXT
);
INSERT INTO "<marquee>table</marquee>" VALUES
  (1, '<marquee>cell</marquee> &amp; <img src=x onerror=alert(1)>', NULL),
  (2, '<marquee>cell</marquee> &amp; <img src=x onerror=alert(1)>', NULL);
