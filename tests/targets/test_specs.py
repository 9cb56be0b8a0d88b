import sys
from pathlib import Path

import pytest

from cueline.model.messages import Message
from cueline.support.errors import UsageError
from cueline.targets import Run
from cueline.targets.specs import import_object, make_target


@pytest.fixture(autouse=True)
def project(pytester):
    """pytester moves to an empty folder, and restores `sys.path` and `sys.modules` afterwards."""
    return pytester.path


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def test_a_module_comes_from_the_root_or_the_working_folder(project):
    write("root/in_root/bot.py", "class shop: name = 'root'")
    write("in_cwd.py", "name = 'cwd'")
    assert import_object("in_root.bot:shop.name", project / "root") == "root"
    assert import_object("in_cwd:name", project / "root") == "cwd"


def test_a_file_comes_from_the_working_folder_before_the_root(project):
    write("bots/a_bot.py", "from a_sibling import name")
    write("bots/a_sibling.py", "name = 'cwd'")
    write("root/bots/a_bot.py", "name = 'root'")
    write("root/bots/b_bot.py", "name = 'root'")
    assert import_object("bots/a_bot.py:name", project / "root") == "cwd"
    assert import_object("bots/b_bot.py:name", project / "root") == "root"


def test_a_file_in_a_package_is_the_module_that_others_import(project):
    write("src/a_shop/__init__.py")
    write("src/a_shop/tools.py", "stock = []")
    write("src/a_shop/bot.py", "from .tools import stock")
    assert import_object("src/a_shop/bot.py:stock", project) is sys.modules["a_shop.bot"].stock


def test_files_of_one_name_stay_apart_and_load_once(project):
    for folder in "ab":
        write(f"{folder}/json.py", f"name = ['{folder}']")
    assert [import_object(f"{folder}/json.py:name", project) for folder in "ab"] == [["a"], ["b"]]
    assert import_object("a/json.py:name", project) is import_object("a/json.py:name", project)
    assert hasattr(sys.modules["json"], "loads")


def test_a_drive_letter_is_part_of_the_path(project):
    folder = project if project.drive else Path("C:")
    write(folder / "on_drive.py", "name = 'found'")
    assert import_object(f"{folder}/on_drive.py:name", project) == "found"


@pytest.mark.parametrize(
    ("spec", "table", "message"),
    [
        ("a_bot", {}, "not a spec"),
        ("a_bot.py:", {}, "does not name a Python object"),
        ("ag-ui:http://localhost/chat", {}, "'ag-ui' is not a kind of target. Did you mean 'agui'"),
        ("vercel:http://localhost/chat", {}, "Use one of: .*aisdk"),
        ("ftp://localhost/chat", {}, "does not name a Python object"),
        ("nowhere.py:agent", {}, "no file 'nowhere.py'"),
        ("nowhere:agent", {}, "No module named 'nowhere'"),
        ("a_bot:agnet", {}, "Did you mean 'agent'"),
        ("a_bot:number", {}, "type int"),
        ("broken.py:agent", {}, r"KeyError: 'stock'\n.*broken.py\", line 2"),
        ("quits:agent", {}, "SystemExit"),
        ("openai:m", {"baseurl": "x"}, "Did you mean 'base_url'"),
        ("a_bot:agent", {"api_key": "x"}, "unknown key 'api_key'"),
        ("a_bot:agent", {"stateful": "maybe"}, "'stateful' .* Expected `bool`"),
    ],
)
def test_a_wrong_spec_or_table(project, spec, table, message):
    write("a_bot.py", "agent = lambda messages: 'Hi'\nnumber = 1")
    write("broken.py", "\n{}['stock']")
    write("quits.py", "raise SystemExit(0)")
    with pytest.raises(UsageError, match=message):
        make_target(spec, table, project)


async def test_the_table_reaches_a_function(project):
    write("a_bot.py", "agent = lambda messages, options: repr(options)")
    target = make_target("a_bot:agent", {"stateful": True, "options": {"a": 1, "b": 1}}, project)
    async with target, target.session(Run(options={"b": 2})) as session:
        assert (await session.send(Message("user", "hi"), [])).text == "{'a': 1, 'b': 2}"
    assert target.stateful
