"""A shell's builtins begin with no exec, and still see what the host finished before."""

import pytest

from test_host_edits import FEW_AND_MANY, GET_BUSY, limited, long_lived_shell


@pytest.mark.parametrize("rounds", FEW_AND_MANY)
@pytest.mark.parametrize("limits", [None, {"instances": 0}], ids=str)
def test_a_builtin_sees_the_first_edit_of_a_directory(user_box, limits, rounds):
    files = [user_box.write(f"{number}/old") for number in range(rounds)]
    with long_lived_shell(user_box, **limited(user_box, **limits) if limits else {}) as ask:
        for file in files:
            script = f"[ -e {file} ]; echo -n $?; [ -e {file.parent}/new ]; echo $?"
            assert ask(f"{GET_BUSY}; {script}") == "01\n"
            file.rename(file.parent / "new")
            assert ask(script) == "10\n"
