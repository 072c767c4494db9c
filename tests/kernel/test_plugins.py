import sys
from types import SimpleNamespace

import pytest
from msgspec import Struct

from pack_making import install_plugin, write_pack
from sqldojo import Action, Grader, NotFound, Pack, PackError, Registry, Rules, hookimpl
from sqldojo_packs.sql_arena.rules import ArenaRules, SubmitQuery


class Lenient(Grader):
    name = "lenient"

    async def grade(self, attempt):
        raise NotImplementedError


class Twin(Action, frozen=True, tag="submit_query"):
    pass


class Opaque(Struct):
    value: complex


def rules(**attributes) -> Rules:
    return type("Mine", (ArenaRules,), {"name": "mine"} | attributes)()


def plugin(**results):
    hooks = {name: hookimpl(lambda *, result=result: result) for name, result in results.items()}
    return SimpleNamespace(__name__="stranger", **hooks)


@pytest.fixture(scope="module")
def built_in():
    return Registry()


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for package in tmp_path.iterdir():
        sys.modules.pop(package.name, None)


def contents(registry):
    return set(registry.packs), set(registry.rules), set(registry.graders)


def test_the_built_in_plugins_load_through_entry_points(built_in):
    assert built_in.problems == []
    assert {"sql_arena", "sql_tutor"} <= built_in.packs.keys()
    assert contents(Registry(installed=False)) == (set(), set(), set())


def test_a_plugin_contributes_to_its_own_registry_only(built_in):
    pack = Pack("mine", rules="mine")
    holder = plugin(
        sqldojo_packs=[pack], sqldojo_rules=[rules(grader="lenient")], sqldojo_graders=[Lenient()]
    )
    registry = Registry(plugins=[holder], installed=False)
    assert contents(registry) == ({"mine"}, {"mine"}, {"lenient"})
    assert registry.grader_for(pack).name == "lenient" and "mine" in registry.action_spaces
    assert contents(Registry()) == contents(built_in)


HOOK = "from sqldojo import *\n@hookimpl\n"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library", "ModuleNotFoundError: No module named 'no_such_library'"),
        ("def broken(:", "SyntaxError"),
        ("import sys; sys.exit(3)", "SystemExit: 3"),
        ("import asyncio; raise asyncio.CancelledError", "CancelledError"),
        ("nothing = 'here'", "neither a function marked @hookimpl nor a pack.toml"),
        ("def sqldojo_rules(): return []", "sqldojo_rules is not marked @hookimpl"),
        (
            HOOK + "def sqldojo_pack(): return []",
            "Unknown hook 'sqldojo_pack'. Did you mean 'sqldojo_packs'?",
        ),
        (HOOK + "def sqldojo_packs(registry): return []", "registry"),
        (HOOK + "def sqldojo_packs(): raise SystemExit('bye')", "SystemExit: bye"),
        (HOOK + "def sqldojo_packs(): yield 1 / 0", "ZeroDivisionError"),
        (HOOK + "def sqldojo_packs(): pass", "must return a list of Pack instances"),
        (HOOK + "def sqldojo_packs(): return Pack('p', rules='sql_arena')", "must return a list"),
        (HOOK + "def sqldojo_packs(): return ['p']", "must give Pack instances, not 'p'"),
        (HOOK + "def sqldojo_graders(): return [Grader]", "must give Grader instances, not <class"),
        (HOOK + "def sqldojo_packs(): return [load_pack('absent')]", "absent is not a pack"),
        (HOOK + "def sqldojo_packs(): return [Pack('sql_tutor', rules='sql_arena')]", "Duplicate pack name"),
        (HOOK + "def sqldojo_packs(): return [Pack('p', rules='absent')]", "Unknown rules 'absent'"),
        (HOOK + "def sqldojo_packs(): return [Pack('p', rules='sql_arena', grader='no')]", "Unknown grader"),
    ],
)
def test_a_broken_installed_plugin_is_named_and_harms_nothing(site, built_in, source, cause):
    install_plugin(site, "aaa_broken", source)
    write_pack(install_plugin(site, "zzz_sound"))
    registry = Registry()
    (problem,) = registry.problems
    assert problem.plugin == "aaa_broken" and cause in problem.cause
    assert contents(registry) == ({*built_in.packs, "pets"}, set(built_in.rules), set(built_in.graders))
    assert registry.get_pack("sql_tutor").rules == "sql_tutor"


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"name": None}, "Mine.name must be text"),
        ({"name": "sql_arena"}, "Duplicate rules name 'sql_arena': the plugin 'sql_arena' has taken it"),
        ({"description": None}, "Mine.description must be text"),
        ({"grader": Lenient()}, "Mine.grader must be text"),
        ({"grader": "exakt"}, "Unknown grader 'exakt'. Did you mean 'exact'?"),
        ({"actions": SubmitQuery}, "Mine.actions must be a tuple"),
        ({"actions": ()}, "Mine.actions must be a tuple"),
        ({"actions": (dict,)}, "Mine.actions must be a tuple"),
        ({"actions": (SubmitQuery, Twin)}, "the same tag"),
        ({"observation": dict}, "Mine.observation must be"),
        ({"observation": Opaque}, "no JSON Schema"),
        ({"requires": "question"}, "Mine.requires must be"),
        ({"requires": ("questions",)}, "Mine.requires must be"),
        ({"default_max_steps": 0}, "Mine.default_max_steps"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_malformed_rules_cost_only_themselves(built_in, attributes, cause):
    holder = plugin(sqldojo_rules=[rules(**attributes), rules(name="sound")], sqldojo_graders=[Lenient()])
    registry = Registry(plugins=[holder])
    (problem,) = registry.problems
    assert problem.plugin == "stranger" and cause in problem.cause
    assert registry.rules.keys() == registry.action_spaces.keys() == {*built_in.rules, "sound"}
    assert type(registry.rules["sql_arena"]) is ArenaRules and "lenient" in registry.graders


def test_what_depends_on_a_broken_plugin_points_to_it(site):
    install_plugin(site, "their_rules", "raise RuntimeError('no licence')")
    registry = Registry(plugins=[plugin(sqldojo_packs=[Pack("mine", rules="theirs")])])
    assert [problem.plugin for problem in registry.problems] == ["their_rules", "stranger"]
    with pytest.raises(NotFound, match=r"broken \(see `sqldojo list`\): their_rules, stranger"):
        registry.get_pack("mine")


def test_an_optional_hook_of_a_later_release_is_no_fault():
    holder = plugin(sqldojo_graders=[Lenient()])
    holder.sqldojo_later = hookimpl(optionalhook=True)(lambda: [])
    assert Registry(plugins=[holder], installed=False).problems == []


def test_ctrl_c_while_a_plugin_loads_is_not_swallowed(site):
    install_plugin(site, "slow_import", "raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        Registry()


def test_each_fault_of_a_plugin_is_named(site):
    source = HOOK + "def sqldojo_packs_typo(): pass"
    (install_plugin(site, "two_faults", source) / "pack.toml").write_text("format = 1")
    first, second = Registry().problems
    assert "Unknown hook" in first.cause and "pack.toml: Object missing required field" in second.cause


def test_a_given_folder_replaces_the_installed_pack_of_its_name(tmp_path):
    registry = Registry(packs=[write_pack(tmp_path, name="sql_tutor")])
    assert [info.id for info in registry.get_pack("sql_tutor").index()] == ["sql_tutor/first"]


def test_a_given_pack_that_cannot_be_played_is_an_error(tmp_path):
    with pytest.raises(PackError, match="Unknown rules 'absent'"):
        Registry(packs=[Pack("p", rules="absent")])
    with pytest.raises(PackError, match="Two of the given packs are named 'pets'"):
        Registry(packs=[write_pack(tmp_path / "a"), write_pack(tmp_path / "b")])
