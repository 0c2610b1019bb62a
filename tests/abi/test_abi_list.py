"""The libraries have the ABI that is listed, and a change of it would be noticed."""

import shutil

import pytest
from abi_facts import LIBRARIES, facts_of
from abi_list import REMEDY, breaks, installed_prefix, list_of, read, update

pytestmark = pytest.mark.once

LIBPMR = LIBRARIES[0]


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda library: library.name)
def test_the_abi_is_the_listed_one(library):
    listed, found = read(list_of(library)), facts_of(installed_prefix(), library)
    assert list(breaks(listed, found)) == [], REMEDY
    assert found == listed, "the ABI has grown; run `make abi`, and commit the list"


@pytest.fixture
def update_after(tmp_path):
    """update_after(*edits): the breaks, and the lines that a copy of the list has gained."""
    shutil.copytree(installed_prefix() / "include", tmp_path / "include")
    (tmp_path / "lib").symlink_to(installed_prefix() / "lib")
    path = tmp_path / "list.txt"
    shutil.copy(list_of(LIBPMR), path)

    def edit_and_update(*edits):
        before = path.read_text().splitlines()
        for name, old, new in edits:
            header = tmp_path / "include" / name
            assert old in header.read_text()
            header.write_text(header.read_text().replace(old, new))
        broken = update(path, facts_of(tmp_path, LIBPMR))
        return broken, set(path.read_text().splitlines()) - set(before)

    return edit_and_update


def test_changes_are_named_and_do_not_reach_the_list(update_after):
    broken, gained = update_after(
        ("pmr.h", "PMR_MAX_AXES 6", "PMR_MAX_AXES 7"),
        ("pmr.h", "PMR_ERR_CALLBACK = 15", "PMR_ERR_CALLBACK = 99"),
        ("pmr.h", "#define PMR_NO_COLOR", "#define PMR_NO_COLOUR"),
        ("pmr.h", "pmr_finalize_callbacks(void)", "pmr_finalize_callbacks(long)"),
        ("pmr.h", "void (*end)(void *token);", "int (*end)(void *token);"),
        ("pmr.h", "int32_t byte_order;", "int16_t byte_order;"),
        ("pmr.h", "} pmr_array;", "int32_t in_padding; } pmr_array;"),
        ("pmr_tool.h", "} pmr_tool_link;", "void *added; } pmr_tool_link;"),
        ("pmr_calls.h", "  X(init,", "  X(added, (), ()) X(init,"),
    )
    assert {
        "constant PMR_MAX_AXES was `6` and is `7`",
        "constant PMR_ERR_CALLBACK was `15` and is `99`",
        "constant PMR_NO_COLOR is gone",
        "symbol pmr_finalize_callbacks was `int (void)` and is `int (long int)`",
        "field pmr_wait_hooks.end was `at 24, void (*)(void *)` and is `at 24, int (*)(void *)`",
        "field pmr_array.byte_order was `at 20, int32_t` and is `at 20, int16_t`",
        "field pmr_array.in_padding lies within the old 64 bytes, which older programs pass",
        "size pmr_tool_link was `16` and is `24`",
        "constant PMR_CALL_init was `0` and is `1`",
    } <= set(broken)
    assert gained == set()


def test_additions_reach_the_list(update_after):
    broken, gained = update_after(
        ("pmr.h", "#define PMR_MAX_AXES", "#define PMR_ADDED (1 << 4)\n#define PMR_MAX_AXES"),
        ("pmr.h", "} pmr_wait_hooks;", "const char *const *added[2]; } pmr_wait_hooks;"),
    )
    assert broken == []
    assert gained == {
        "constant PMR_ADDED: 16",
        "size pmr_wait_hooks: 48",
        "field pmr_wait_hooks.added: at 32, const char *const *[2]",
    }
