import os
import pty
import re
import select
import signal
import subprocess

import pytest

from command_line import sqldojo
from harness import PATIENCE, SQLDOJO
from pack_making import record, write_pack
from sqldojo import InvalidRequest, Registry
from sqldojo_adapters.console.keyboard import Keyboard

ADULTS = "SELECT name FROM pet WHERE age >= 4"
LUCKY = "SELECT name FROM pet WHERE age > 2;"


@pytest.fixture
def pack(tmp_path):
    tutoring = {"broken_query": LUCKY, "hints": ["Mind the boundary.", "An unasked hint."]}
    return write_pack(tmp_path, [record("adults", reference=ADULTS, max_steps=3, **tutoring)])


def test_a_win_after_a_hint_and_a_slip_ends_with_the_slips_counterexample(pack):
    typed = f"hint\n.nonsense\n{LUCKY}\nSELECT name\nFROM pet WHERE NOT age < 4;\n"
    done = sqldojo("play", "--pack", pack, "--rules", "sql_tutor", stdin=typed)
    during, after = done.stdout.split("Solved in 3 steps. Score 0.85, total reward 0.7.")
    assert "Mind the boundary." in during and "An unasked hint." not in done.stdout
    assert "INSERT INTO" not in during and ADULTS not in done.stdout
    assert re.search(r"It is wrong on this database of 1 row:\n.*INSERT INTO.*Your result", after, re.S)
    assert "Unknown command '.nonsense'" in done.stderr and "No step was used." in done.stderr


def test_a_loss_shows_a_right_answer_and_leaving_early_shows_nothing(pack):
    lost = sqldojo("play", "pets/adults", "--pack", pack, stdin="SELECT nothing;\n" * 3).stdout
    assert "Not solved after 3 steps" in lost and lost.rstrip().endswith(f"A right answer:\n{ADULTS}")
    left = sqldojo("play", "pets", "--pack", pack, stdin=f"{LUCKY}\n.quit\n{ADULTS};\n").stdout
    assert "Attempts remaining: 2" in left and "INSERT INTO" not in left and ADULTS not in left


@pytest.mark.parametrize("form", ["{}", "./{}/", "{}/adults"])
def test_a_folder_plays_one_of_its_tasks(pack, form):
    assert (
        "Solved in 1 step"
        in sqldojo("play", form.format(pack.name), cwd=pack.parent, stdin=f"{ADULTS};").stdout
    )


def test_an_unknown_task_gets_a_suggestion():
    assert "Did you mean 'sql_tutor/wrong_join'?" in sqldojo("play", "wrong_jion", status=1).stderr


def test_text_from_a_pack_and_its_database_cannot_drive_the_terminal(tmp_path):
    nasty = "\x1b]0;title\x07\x9b2J\r\u202e[bold]:smile:[/]"
    fields = {"question": nasty, "reference": f'SELECT "{nasty}" FROM pet -- {nasty}', "max_steps": 2}
    write_pack(tmp_path, [record("t", **fields)])
    script = f"""CREATE TABLE pet("{nasty}" TEXT); INSERT INTO pet VALUES ('{nasty}');"""
    (tmp_path / "pets.sql").write_bytes(script.encode())
    typed = "SELECT json_extract('{}', (SELECT * FROM pet));\nSELECT *, 1 FROM pet;\n"
    done = sqldojo("play", "--pack", tmp_path, stdin=typed, env={"FORCE_COLOR": "1", "TERM": "xterm"})
    assert "\x1b[1m" in done.stdout
    shown = re.sub(r"\x1b\[[\d;]*m", "", done.stdout + done.stderr)
    assert shown.replace("\n", "").isprintable()
    assert r"Question: \x1b]0;title\x07\x9b2J\r\u202e[bold]:smile:[/]" in shown and "Your result" in shown


def test_at_a_terminal_ctrl_c_drops_the_unfinished_query_and_ctrl_d_leaves(pack):
    screen, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)

    def wait_for(text):
        shown = b""
        while not shown.endswith(text):
            assert select.select([screen], [], [], PATIENCE)[0], shown
            shown += os.read(screen, 10_000)
        return shown

    environment = os.environ | {"TERM": "dumb"}
    with subprocess.Popen([*SQLDOJO, "play", "--pack", pack], env=environment, **streams) as process:
        try:
            wait_for(b"\n> ")
            os.write(screen, b"SELECT unfinished\n")
            wait_for(b"... ")
            # Readline misses a signal that comes before it starts to wait.
            while not select.select([screen], [], [], 0.3)[0]:
                process.send_signal(signal.SIGINT)
            assert b"Cancelled" in wait_for(b"\n> ")
            os.write(screen, b"SELECT 6 * 7;\n")
            assert re.search(rb"\n42.*Attempts remaining: 2", wait_for(b"\n> "), re.S)
            os.write(screen, b"\x04")
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
            os.close(screen), os.close(terminal)


def typing(text):
    lines = iter(text.split("\n"))

    def read_line(prompt):
        if (line := next(lines, None)) is None:
            raise EOFError
        return line

    return Keyboard(Registry().action_spaces["sql_tutor"].tools, read_line).read()


@pytest.mark.parametrize(
    ("typed", "sql"),
    [
        ("SELECT 1;\nSELECT 2;", "SELECT 1;"),
        ("\n-- a note\nSELECT 1; -- done", "SELECT 1; -- done"),
        ("SELECT ';\n' -- ;\n;", "SELECT ';\n' -- ;\n;"),
        ("/* first */ SELECT 1;", "/* first */ SELECT 1;"),
        ("SELECT\nhint\nFROM t", "SELECT\nhint\nFROM t"),
        (".fix SELECT 1;", "SELECT 1;"),
        (".submit_fix\nSELECT 1;", "SELECT 1;"),
        ('{"action_type": "submit_fix", "sql_query": "SELECT 1"}', "SELECT 1"),
    ],
)
def test_typed_sql_goes_to_the_default_action(typed, sql):
    assert typing(typed) == {"action_type": "submit_fix", "sql_query": sql}


@pytest.mark.parametrize("typed", ["hint", "HINT;", ".hint", "/hint", "\\hint", ":request_hint", ".hint;"])
def test_a_command_is_known_however_it_is_typed(typed):
    assert typing(typed) == {"action_type": "request_hint"}


@pytest.mark.parametrize(
    ("typed", "words"), [(".hnit", "'.hnit'"), (".hint 2", "Nothing may"), ("{1", "JSON")]
)
def test_a_slip_is_no_attempt(typed, words):
    with pytest.raises(InvalidRequest, match=words):
        typing(typed)
