import pytest

from conftest import Sample

LIST = "tests/structure/edges.txt"


def test_the_sample_passes_every_check(sample: Sample) -> None:
    assert sample.run() == ""


@pytest.mark.parametrize("directive", ['#include "vfs/open.h"', "# include <vfs/open.h>",
                                       '#include "../vfs/open.h"', '/**/#include "vfs/open.h"'])
def test_an_include_that_is_not_listed(sample: Sample, directive: str) -> None:
    sample.append("launcher/main.c", f"/* Two\nlines. */\n{directive}\n")
    assert sample.fault("edges") == (
        "launcher/main.c:5: includes vfs/open.h, but launcher may not use vfs; move the code, or "
        f"add that edge to {LIST}")


def test_a_subfolder_does_not_inherit_its_parents_edges(sample: Sample) -> None:
    sample.append("supervisor/walls/walls.h", '#include "vfs/open.h"\n')
    assert "supervisor/walls may not use vfs" in sample.fault("edges")


def test_an_extern_gets_round_nothing(sample: Sample) -> None:
    sample.append("launcher/main.c", "extern int vfs_open(void);\n"
                                     "int sneak(void) { return vfs_open(); }\n")
    sample.make()
    assert sample.fault("edges").startswith(
        "launcher/main.c:3: takes vfs_open from vfs/open.c, but launcher may not use vfs;")


def test_another_programs_function_of_the_same_name_is_no_edge(sample: Sample) -> None:
    sample.append("launcher/main.c", "int walls(void) { return 0; }\n")
    sample.make()
    assert sample.run("--only", "edges") == ""


def test_an_include_that_cannot_be_followed(sample: Sample) -> None:
    sample.append("launcher/main.c", "#include SOME_HEADER\n")
    assert sample.run(status=2).startswith("launcher/main.c:3: cannot follow this #include;")


def test_an_edge_that_nothing_uses(sample: Sample) -> None:
    sample.replace(LIST, "launcher:", "launcher: vfs")
    assert sample.fault("edges") == (
        f"{LIST}:6: nothing in launcher uses vfs any more; remove that edge")


def test_a_cycle_of_subfolders(sample: Sample) -> None:
    sample.write("supervisor/context.h", "")
    sample.append("supervisor/walls/walls.h", '#include "supervisor/context.h"\n')
    sample.replace(LIST, "supervisor/walls:", "supervisor/walls: supervisor")
    fault = sample.fault("edges")
    assert fault.startswith(LIST) and "a cycle of folders:" in fault
    assert "supervisor -> supervisor/walls" in fault and "supervisor/walls -> supervisor" in fault


def test_a_cycle_that_shows_only_between_top_folders(sample: Sample) -> None:
    sample.append("vfs/open.c", '#include "supervisor/walls/walls.h"\n')
    sample.replace(LIST, "\nvfs:", "\nvfs: supervisor/walls")
    fault = sample.fault("edges")
    assert "a cycle of top folders:" in fault and "vfs -> supervisor" in fault


def test_a_cycle_through_what_everyone_may_use(sample: Sample) -> None:
    sample.append("base/number.c", '#include "vfs/open.h"\n')
    sample.replace(LIST, "\nbase:", "\nbase: vfs")
    assert "vfs -> base" in sample.fault("edges")


def test_an_unknown_folder(sample: Sample) -> None:
    sample.write("vfs/proc/proc.h", "")
    assert sample.fault("edges").startswith(
        "vfs/proc/proc.h:1: the folder vfs/proc is unknown; add a line 'vfs/proc:'")


def test_a_listed_folder_that_is_gone(sample: Sample) -> None:
    sample.append(LIST, "vfs/proc:\n")
    assert sample.fault("edges") == f"{LIST}:11: vfs/proc has no sources; remove its line"


def test_a_malformed_list(sample: Sample) -> None:
    sample.append(LIST, "vfs: base\n")
    assert sample.run(status=2).startswith(f"{LIST}:11: write 'KEY: WORD...'")


def test_an_update_makes_the_lists_true(sample: Sample) -> None:
    sample.append("launcher/main.c", '#include "vfs/open.h"\n')
    sample.write("tests/structure/imports.txt", "# Imports.\n\n")
    assert len(sample.run(status=1).splitlines()) == 2
    sample.run("--update")
    assert sample.run() == ""
    shown = sample.run("--show", "edges")
    assert "\nlauncher: vfs\n" in shown and "\nsupervisor: ./walls vfs\n" in shown
    assert (sample.root / LIST).read_text() == f"# Edges.\n\n{shown}"
