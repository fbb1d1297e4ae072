from conftest import Sample

LIST = "tests/structure/budgets.txt"


def test_only_what_is_linked_counts(sample: Sample) -> None:
    sample.append("vfs/unused.c", "\n" * 100)
    assert sample.run("--only", "budgets") == ""
    assert sample.run("--show", "lines").splitlines() == [
        "      3  cordon", "      8  cordon-supervisor", "      2  the supervisor's core"]


def test_a_line_too_many_in_the_supervisor(sample: Sample) -> None:
    sample.append("base/number.c", "\n")
    assert sample.fault("budgets").startswith(
        f"{LIST}:1: the supervisor has 9 lines, 1 over its budget of 8;")


def test_a_line_too_many_in_the_core(sample: Sample) -> None:
    sample.append("tests/structure/core.txt", "base/number.c\n")
    assert sample.fault("budgets").startswith(
        f"{LIST}:2: the core has 3 lines, 1 over its budget of 2;")


def test_a_file_of_the_core_that_is_not_linked(sample: Sample) -> None:
    sample.append("tests/structure/core.txt", "vfs/unused.c\n")
    assert sample.fault("budgets").startswith(
        "tests/structure/core.txt:2: the supervisor does not link vfs/unused.c;")


def test_lines_hidden_behind_an_include(sample: Sample) -> None:
    sample.append("vfs/open.h", '#include "vfs/unused.c"\n')
    assert sample.fault("budgets").startswith("vfs/open.h:2: includes a .c file")


def test_another_program_links_the_supervisors_code(sample: Sample) -> None:
    sample.append("launcher/main.c", '#include "vfs/open.h"\n'
                                     "int sneak(void) { return vfs_open(); }\n")
    sample.make()
    assert sample.fault("budgets").startswith(
        "vfs/open.c:1: cordon links this, which only the supervisor may;")
    sample.replace(LIST, "except:", "except: vfs")
    assert sample.run("--only", "budgets") == ""


def test_a_tree_that_is_not_built_does_not_pass(sample: Sample) -> None:
    assert "run make first" in sample.run("--build", "elsewhere", "--only", "budgets", status=2)
