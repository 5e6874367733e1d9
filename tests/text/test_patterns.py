import pkgutil
import subprocess
import sys

import srmgate.analyze
from srmgate.text.patterns import Rare, deferred


def test_one_search_tells_which_texts_have_a_match():
    assert Rare(r"\d").indexes_in(["a", "é 1 2", "", "b", "3"]) == {1, 4}


def test_matches_are_whole_after_characters_of_several_bytes():
    assert Rare(r"\S*\d").findall("错误 é7 and 8") == ["é7", "8"]
    assert Rare(r"\d+").sub("#", "é 12") == "é #"


def test_every_pattern_that_waits_for_its_first_use_compiles():
    modules = pkgutil.walk_packages(srmgate.__path__, "srmgate.")
    modules = [m for m in modules if m.name.startswith(("srmgate.analyze", "srmgate.text"))]
    values = [each for m in modules for each in vars(pkgutil.resolve_name(m.name)).values()]
    waiting = [each for each in values if isinstance(each, Rare | type(deferred("")))]
    assert len(waiting) > 100
    assert all(isinstance(each.findall("a"), list) for each in waiting)


def test_a_call_with_no_command_or_query_loads_neither_parser():
    script = (
        "import sys; from srmgate.analyze.call import parse_call\n"
        "parse_call('read_file', {'path': 'my notes.txt'}, None, (), ())\n"
        "assert not {'tree_sitter', 'srmgate.analyze.sql'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
