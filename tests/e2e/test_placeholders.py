"""How long a placeholder lasts, and what happens to one that is stale or out of place."""

import shlex
from urllib.parse import quote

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


@pytest.mark.parametrize("where, file",
                         [(["--rm", "--home", "h"], "~/key"), (["--name", "n"], "key")])
def test_a_saved_placeholder_gets_the_next_runs_value(box, origin, where, file):
    script(box, f"echo $TOKEN >{file}", [*kept(origin), *where])
    result = script(box, f"TOKEN=$(<{file}); get $URL/a", [*kept(origin), *where],
                    env={"TOKEN": "ghp_replaced"})
    assert (result.stdout, origin.tokens()) == ("ok\n", ["Bearer ghp_replaced"])


def test_each_owner_and_variable_has_its_own(box, origin):
    def placeholders(*where):
        options = [*kept(origin), "--secret", "TWIN@api.test", *where]
        return script(box, "echo $TOKEN $TWIN", options, env={"TWIN": TOKEN}).stdout.split()

    seen = [*placeholders("--home", "a"), *placeholders("--home", "b"),
            *placeholders("--name", "a"), *placeholders("--rm"), *placeholders("--rm")]
    (box.state / "placeholder-key").write_bytes(b"cut short")
    seen += placeholders("--home", "a")
    assert len(set(seen)) == 12 and placeholders("--home", "a") == seen[-2:]


def test_a_stale_placeholder_is_reported_and_not_sent(box, origin):
    stale = script(box, "echo $TOKEN", origin.options()).stdout.strip()
    result = script(box, f"""old={stale}
        try() {{ curl -so /dev/null -w '%{{http_code}} ' "$@"; }}
        try -H "Authorization: Bearer $old" $URL/a; try -u me:$old $URL/a
        try -H "X-Odd: $old" $URL/a; try $URL/a?key=$old
        code -d $old $URL/quoted; code $URL/cordon-is-a-long-but-harmless-name
        """, origin.options())
    assert result.stdout == "403 403 403 403 200 200 " and origin.tokens() == [BEARER] * 2
    assert lines(result) == [
        f"denied: curl tried to request 'GET {origin.host}/a', with a stale placeholder, saved "
        "from another run; make the program forget that key and read $TOKEN again"]


def test_the_advice_for_a_misplaced_placeholder_works(box, origin):
    text = ('curl -s -H "x_shop: v1 $TOKEN" -b "id=$TOKEN" -H "X-Note: $TOKEN" '
            '"$URL/a?q=$TOKEN&key=$TOKEN&z"')
    said = lines(script(box, text, origin.options()))
    assert [line.split()[7] for line in said] == [
        "header:Cookie,", "header:x_shop,", "header:X-Note,", "query:q,", "query:key,"]
    advice = [word for i in (0, 1, 4) for word in shlex.split(said[i].split(" add ")[1])]
    assert lines(script(box, text, [*origin.options(), *advice])) == said[2:4]
    before, after = origin.requests
    assert "real" not in before.target + str(before.fields)
    assert (after.fields["x_shop"], after.fields["Cookie"]) == ("v1 " + TOKEN, "id=" + TOKEN)
    assert after.target == f"/a?q={after.fields['X-Note']}&key={quote(TOKEN, safe='')}&z"
    assert after.fields["X-Note"].startswith("ghp_cordon")


def test_a_place_is_for_one_host_one_secret_and_a_whole_value(box, origin):
    other = f"other.test:{origin.port}"
    result = script(box, f"""curl -s "https://{other}/?key=$TOKEN" "$URL/?key=$TWIN" \\
        "$URL/?KEY=$TOKEN" "$URL/?key=a;q=$TOKEN" "$URL/?q=a;key=$TOKEN" "$URL/bot$TOKEN" """, [
        *origin.options(), "--secret", "TOKEN@api.test query:key", "--secret", "TWIN@api.test",
        "--allow-net", other, "--secret", "TOKEN@other.test"], env={"TWIN": TOKEN})
    assert ["ghp_cordon" in it.target for it in origin.requests] == [True] * 6
    assert "in a path or inside a longer text" in lines(result)[-1]


def test_a_value_in_a_query_is_masked_and_not_logged(box, origin):
    logs = {option: box.root / option[2:] for option in ("--audit", "--report", "--log")}
    result = script(box, 'curl -s "$URL/login?key=$TOKEN"', [
        *origin.options("GET /login?key=*"), "--secret", "TOKEN@api.test query:key",
        *(word for pair in logs.items() for word in pair)])
    assert origin.requests[0].target == "/login?key=" + quote(TOKEN, safe="")
    assert result.stdout.replace("*", "") == "/login?key= /in?next=%2Flogin%3Fkey%3D"
    assert '"secrets":["TOKEN"]' in logs["--audit"].read_text().replace(" ", "")
    assert TOKEN[-16:] not in result.stderr + "".join(it.read_text() for it in logs.values())
