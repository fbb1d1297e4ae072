"""How long a placeholder lasts, and what happens to one that is stale or out of place."""

import pytest

from lab import lines
from origin import TOKEN
from test_broker import BEARER, script

pytest_plugins = ["lab", "origin"]


@pytest.fixture
def box(user_box):
    user_box.env["TOKEN"] = TOKEN
    return user_box


def kept(origin):
    return [word for word in origin.options() if word != "--rm"]


@pytest.mark.parametrize("where, file", [(["--rm", "--home", "h"], "~/key"), (["--name", "n"], "key")])
def test_a_saved_placeholder_gets_the_next_runs_value(box, origin, where, file):
    script(box, f"echo $TOKEN >{file}", [*kept(origin), *where])
    result = script(box, f"TOKEN=$(<{file}); get $URL/a", [*kept(origin), *where],
                    env={"TOKEN": "ghp_replaced"})
    assert (result.stdout, origin.tokens()) == ("ok\n", ["Bearer ghp_replaced"])


def test_each_owner_and_variable_has_its_own(box, origin):
    def placeholders(*where):
        return script(box, "echo $TOKEN $TWIN", [*kept(origin), "--secret", "TWIN@api.test", *where],
                      env={"TWIN": TOKEN}).stdout.split()

    seen = [*placeholders("--home", "a"), *placeholders("--home", "b"),
            *placeholders("--name", "a"), *placeholders("--rm"), *placeholders("--rm")]
    (box.state / "placeholder-key").write_bytes(b"cut short")
    seen += placeholders("--home", "a")
    assert len(set(seen)) == 12 and placeholders("--home", "a") == seen[-2:]


def test_a_stale_placeholder_is_reported_and_not_sent(box, origin):
    stale = script(box, "echo $TOKEN", origin.options()).stdout.strip()
    result = script(box, f"""old={stale}
        try() {{ curl -so /dev/null -w '%{{http_code}} ' "$@"; }}
        try -H "Authorization: Bearer $old" $URL/a; try -u me:$old $URL/a; try -H "X-Odd: $old" $URL/a
        try $URL/a?key=$old; code -d $old $URL/quoted; code $URL/cordon-is-a-long-but-harmless-name
        """, origin.options())
    assert result.stdout == "403 403 403 403 200 200 " and origin.tokens() == [BEARER] * 2
    assert lines(result) == [
        f"denied: curl tried to request 'GET {origin.host}/a', with a stale placeholder, saved "
        "from another run; make the program forget that key and read $TOKEN again"]
