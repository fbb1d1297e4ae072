"""--dotenv: what stands in for a .env, and that it never takes the real file's place."""

import json
import random
import re
import shlex
import urllib.parse

import pytest

from harness import one_line, read_line

SECRET = "PLANTED_SECRET"
REAL = f"# {SECRET}\nPORT=8080\nTITLE='{SECRET}'\n"
MASKED = "PORT=3000\nTITLE=cordon-masked\n"
MASK = ["--dotenv", "masked"]
KEPT = [*MASK, "--name", "kept"]
COMMIT = "git -c user.name=a -c user.email=a@example.test commit -q"
EVERYTHING = ["--force", "--include-ignored", "--allow-risky", "**"]


def host(box, script):
    result = box.native("bash", "-ec", script)
    assert result.returncode == 0, result.stderr
    return result.stdout


def review(box, *arguments):
    """A command that may change the project."""
    return box.native(box.binary, *arguments)


def mask_all(box, contents):
    """The masked form of each, from one run."""
    for number, content in enumerate(contents):
        box.write(f".env.{number}", content)
    script = f"for ((i = 0; i < {len(contents)}; i++)); do echo \"$(<.env.$i)%\"; done"
    return box.sh(script, options=[*MASK, "--rm"]).split("%\n")[:-1]


def names_in(masked):
    return " ".join(line.split("=")[0] for line in masked.splitlines())


@pytest.fixture
def project(user_box):
    """A repository whose .env is neither tracked nor ignored."""
    user_box.write("file", "1\n")
    host(user_box, f"git init -q -b main; git add file; {COMMIT} -m one")
    user_box.write(".env", REAL, mode=0o600)
    return user_box


def test_each_mode_gives_its_stand_in(box):
    box.write(".env", REAL + f"# {SECRET}\n" * 9000)
    box.write(box.home / "values", "A=1\n")
    script = "cat .env; stat -c %s .env; stat -c %s - <.env; test $(stat -c %b .env) -le 8"
    for mode, text in [("masked", MASKED), ("empty", ""), (box.home / "values", "A=1\n")]:
        assert box.sh(script, options=["--dotenv", mode]) == f"{text}{len(text)}\n{len(text)}\n"
    assert box.run("cat", ".env", options=[*MASK, "--dotenv", "deny"]).returncode == 1


def test_the_denial_offers_a_stand_in_only_where_there_is_one(user_box):
    for name in (".env", "vars", ".netrc"):
        user_box.write(name, REAL)
    host(user_box, "ln -s vars .env.local")
    for name in (".env", ".env.local"):
        assert "--dotenv masked" in user_box.run("cat", name).stderr
        assert "--dotenv masked" in user_box.cordon("why", "read", name).stdout
        assert user_box.output("cat", name, options=MASK) == MASKED
    assert "stand-in" in user_box.cordon("why", *MASK, "read", ".env").stdout
    assert "--dotenv" not in user_box.run("cat", ".netrc").stderr
    assert "--dotenv" not in user_box.run("cat", ".env", options=["--deny-read", ".env"]).stderr
    assert "without its values" in user_box.run("sh", "-c", ". ./.env; false", options=MASK).stderr


def test_the_reports_remedy_reveals_no_value(user_box):
    user_box.write(".env", REAL)
    report = user_box.root / "report.json"
    user_box.run("cat", ".env", options=["--report", report])
    (denial,) = json.loads(report.read_text())["denials"]
    assert user_box.output("cat", ".env", options=denial["remedy"].split()) == MASKED


@pytest.mark.parametrize("options, learned", [([], MASKED), (["--dotenv", "deny"], "")])
def test_learn_adds_a_stand_in_unless_it_was_told_to_deny(user_box, options, learned):
    user_box.write(".env", REAL)
    user_box.write(".env.local", REAL)
    policy = user_box.root / "policy.yaml"
    user_box.cordon("learn", "-o", policy, *options, "--", "cat", ".env", ".env.local")
    assert policy.read_text().count("dotenv: masked") == 1
    assert "allow-read" not in policy.read_text()
    result = user_box.run("cat", ".env", options=["--policy", policy])
    assert (result.returncode, result.stdout) == (0 if learned else 1, learned)


def test_variants_and_links_get_a_stand_in_and_other_secrets_none(user_box):
    variants = [".env", ".env.local", "apps/web/.env.production.local", ".ENV.test", ".env~",
                "prod.env", ".dev.vars", ".envrc", "conf/vars"]
    others = [".netrc", ".env.json", ".env.local.php", "secrets.yml", ".env.denied"]
    for name in (*variants, *others, ".env.example", ".env.shown"):
        user_box.write(name, REAL)
    host(user_box, "mkdir -p .a/b; ln -s ../../conf/vars .a/b/.env; ln .env twin; "
                   "ln -s .netrc .env.login")
    options = [*MASK, "--deny-read", ".env.denied", "--allow-read", ".env.shown"]
    masked = [*variants, ".a/b/.env", "twin"]
    assert user_box.output("cat", *masked, options=options) == MASKED * len(masked)
    assert user_box.run("cat", *others, ".env.login", options=options).stdout == ""
    assert user_box.output("cat", ".env.example", ".env.shown", options=options) == REAL * 2


def test_a_tracked_file_still_shows_what_is_committed(project):
    host(project, f"echo A=1 >.env.test; git add .env.test; {COMMIT} -m two")
    assert project.sh("cat .env.test; git diff", options=MASK) == "A=1\n"


def test_a_policy_file_takes_a_mode_or_a_path_beside_it(user_box):
    user_box.write(".env", REAL)
    user_box.write("conf/values", "A=1\n")
    for value, expected in [("masked", MASKED), ("values", "A=1\n")]:
        policy = user_box.write("conf/policy.yaml", f"dotenv: {value}\n")
        assert user_box.output("cat", ".env", options=["--policy", policy]) == expected


@pytest.mark.parametrize("options, words", [
    (["maskd"], "give deny, empty, masked"), (["."], "Is a directory"),
    (["large"], "larger than 1 MiB"), ([".env"], "use --dotenv masked"),
    (["link"], "follows a link"), (["values", "--deny-read", "values"], "covered by --deny-read")])
def test_an_unfit_file_is_refused(user_box, options, words):
    user_box.write(".env", REAL)
    user_box.write("values")
    user_box.write("large", "#" * (1 << 20) + "\n")
    (user_box.project / "link").symlink_to(user_box.write(user_box.home / "private", REAL))
    assert words in one_line(user_box.run("cat", ".env", options=["--dotenv", *options]), 125)


@pytest.mark.parametrize("name", [".env.local", "sub/prod.env", "../other/.env", ".netrc", "vars"])
def test_a_withheld_file_stands_in_only_if_it_is_also_shown(user_box, name):
    user_box.write(".env", "A=1\n")
    user_box.write(name, REAL)
    (user_box.project / ".env.test").symlink_to("vars")
    options = ["--rm", "--dotenv", name]
    refused = user_box.run("cat", ".env", name, options=options)
    line = one_line(refused, 125)
    assert "may hold secrets" in line and SECRET not in refused.stdout
    remedy = shlex.split(line.split("harmless add ")[1])
    assert user_box.output("cat", ".env", options=options + remedy) == REAL


def test_a_template_stands_in_for_every_withheld_file(user_box):
    user_box.write(".env.local", REAL)
    user_box.write(".env.example", "A=1\n")
    assert user_box.output("cat", ".env.local", options=["--dotenv", ".env.example"]) == "A=1\n"


def test_values_suit_their_names(user_box):
    names = ("PORT DB_PORT DATABASE_URL REDIS_URL NEXT_PUBLIC_API_URL JWT_SECRET DEBUG USE_CACHE "
             "MAX_UPLOAD SMTP_HOST NODE_OPTIONS NODE_ENV PATH https_proxy").split()
    user_box.write(".env", "".join(f"{name}={SECRET}\n" for name in names) + "NO_VALUE=\n")
    printed = user_box.sh("env -i $(cat .env) env", options=MASK)
    values = dict(line.split("=") for line in printed.splitlines())
    assert list(values) == [*names[:-4], "NO_VALUE"]
    assert 1024 < int(values["PORT"]) < int(values["DB_PORT"]) < 65536
    addresses = [urllib.parse.urlsplit(values[name]) for name in names[2:5]]
    assert [(each.scheme, each.hostname) for each in addresses] == [
        ("postgresql", "localhost"), ("redis", "localhost"), ("http", "localhost")]
    assert len(values["JWT_SECRET"]) == 32 and int(values["MAX_UPLOAD"]) > 0
    assert (values["DEBUG"], values["USE_CACHE"], values["NO_VALUE"]) == ("false", "false", "")


# A file, in which @ stands for a secret that has the form of a name; and the names that are kept.
FORMS = {
    "\ufeffA=@\r\n\r\n  export\tB = @ # @\r\nC: @\r\nlower.case=@": "A export B C lower.case",
    "# @=1\n; @=1\n// @=1\nA=1 # it's @\nPASSED_ON\nB=2\n": "A B",
    'A="1\n@=1\n# @\n"\nB=\'\n@=\n\' # @\nC=`\n@=1`\nD=1\n': "A B C D",
    'A="{\\"a\\": \\"@\\"}"\nB=\'it\'\\\'\'s\'\nC="a"b\nD=a(b$c#d\nE="${A}$(b)"\nF=1\n':
        "A B C D E F",
    # Quotes that are broken, or that the dialects close in different places.
    'A=1\nB="open\n@=1\n': "A",
    'A=1\nB="open\nC="first\n@=1\nlast"\n': "A",
    'A=1\nB="open\nC="\n@=1\n"\n': "A B",
    "A=1\nB='a\\'\n@=1\n'\n": "A",
    'A=1\nB="a\\"\n@=1\n"\n': "A",
    'A=1\nB="a\\\\"\n@=1\n"\n': "A",
    "A=1\nB=`\nC='`\n@=1\nD=1 # '\n": "A",
    'A=1\n# B="first\n@=1\nlast"\n': "A",
    'A=1\nB=first\nlower=1\nlast"\n': "A B",
    'A=1\nB=\n"first\n@=1"\n': "A B",
    # What only a shell, YAML or a person carries on to the next line.
    "A=1\nB=first\\\n@=1\n": "A",
    "A=1\nB=it's\n@=1'\n": "A",
    'A=1\nB="a"\'\n@=1\'\n': "A",
    "A=1\nB=$(cat <<END\n@=1\nEND\n)\n": "A",
    "A=1\nB=(\n@=1\n)\n": "A",
    "A=1\nB=${C:-\n@=1}\n": "A",
    "A=1\nB=$'\\'\n@=1'\n": "A",
    "A=1\nB: |\n  @=1\n": "A",
    "A=1\nB=-----BEGIN KEY-----\nTUlJ+/\n@=\n-----END KEY-----\n": "A B",
    "A=1\nB=TUlJRXZR\nc2VjcmV0Cg==\nc2VjcmV0cwo=\nQUI=\nMZXW6YQ=\nC=1\n": "A B C",
    "A=1\nghp_" + "a" * 30 + "Bcd123" + "=1\naB3dE9fG1h=1\nB=1\n": "A B",
    # What is no text, or too much of it.
    'A=1\n# a\rB="\n@=1\n"\n': "A",
    "A=1\nB=1\0\n@=1\n": "A",
    "A=1\n" * (1 << 18) + "@=1\n": "",
}


def test_no_form_of_a_value_leaks(user_box):
    masked = mask_all(user_box, [form.replace("@", SECRET) for form in FORMS])
    assert SECRET not in "".join(masked)
    assert dict(zip(FORMS, map(names_in, masked))) == FORMS


def test_the_operator_hears_which_line_was_unclear(user_box):
    user_box.write(".env", f'A=1\n\nB="{SECRET}\nC=1\n')
    result = user_box.run("cat", ".env", ".env", options=MASK)
    assert "line 3" in one_line(result, 0) and SECRET not in result.stderr


PIECES = ["\n", f"\n{SECRET}=", f"\nexport {SECRET}=", "\r\n", SECRET,
          *"\"'`\\$(){}#= ", "${", "<<"]


def random_value(generator, dialect):
    """A value that is written correctly for one dialect."""
    text = "".join(generator.choices(PIECES, k=generator.randrange(1, 7)))
    quote = generator.choice("\"'`" if dialect in ("node", "dotenv") else "\"'")
    if dialect == "node":
        text = text.replace(quote, "")
    elif dialect == "dotenv":
        text = text.replace(quote, "\\" + quote).rstrip("\\")
    elif dialect == "python":
        text = text.replace("\\", "\\\\").replace(quote, "\\" + quote)
    elif quote == "'":
        text = text.replace("'", "'\\''")
    else:
        text = "".join("\\" + each if each in '\\"$`' else each for each in text)
    return generator.choice(["", "", "a"] if dialect == "shell" else [""]) + quote + text + quote


def test_random_values_of_every_dialect_leave_no_trace(user_box):
    generator = random.Random(1)
    files = ["".join(f"{name}={random_value(generator, dialect)}\n" for name in "ABC")
             for dialect in ("node", "dotenv", "python", "shell") * 120]
    masked = mask_all(user_box, files)
    assert [file for file, each in zip(files, masked) if SECRET in each] == []
    assert list(map(names_in, masked)).count("A B C") > len(files) / 4


def test_the_hosts_edits_arrive_masked(project):
    script = "exec 3<.env; echo ready; read a; cat .env; read a; cat .env .env.local - <&3"
    with project.spawn(project.binary, "run", *MASK, "--", "sh", "-c", script) as process:
        assert read_line(process.stdout) == "ready"
        (project.project / ".env").write_text(f"A={SECRET}\n")
        print(file=process.stdin, flush=True)
        assert read_line(process.stdout) == "A=cordon-masked"
        project.write("new", f"B={SECRET}\n").rename(project.project / ".env")
        project.write(".env.local", f"C={SECRET}\n")
        assert process.communicate("\n")[0] == "B=cordon-masked\nC=cordon-masked\n" + MASKED


@pytest.mark.parametrize("mode, change", [
    ("masked", "sed -i s/3000/1/ .env"), ("masked", "mv .env moved"), ("masked", "rm .env"),
    ("masked", "cp .env moved; rm .env; mkdir .env"), ("empty", "echo A=1 >>.env"),
    ("file", "echo A=1 >new; mv new .env")])
def test_no_change_to_a_stand_in_reaches_the_real_file(project, mode, change):
    project.sh(f"{change}; echo 2 >file", options=["--dotenv", mode, "--name", "kept"])
    assert SECRET not in project.cordon("diff", "kept", "--all").stdout
    for options in ([], ["--merge"]):
        refused = project.cordon("apply", "kept", *options, *EVERYTHING[len(options):])
        assert refused.returncode == 1 and "only a stand-in" in refused.stderr
    rest = review(project, "apply", "kept", "--exclude", ".env", "--exclude", "moved")
    assert rest.returncode == 0, rest.stderr
    assert project.cordon("apply", "kept", *EVERYTHING).returncode == 1
    assert host(project, "cat .env file") == REAL + "2\n"


@pytest.mark.parametrize("mode", ["masked", "empty", "file"])
def test_a_stand_in_that_is_put_back_is_no_change(project, mode):
    project.sh("touch .env; cp -p .env a; mv a .env; echo 2 >file", options=["--dotenv", mode])
    host(project, "echo MORE=1 >>.env")
    applied = review(project, "apply")
    assert applied.returncode == 0, applied.stderr
    assert host(project, "cat .env file") == REAL + "MORE=1\n2\n"


def test_an_edit_lasts_inside_and_is_shown_but_holds_no_work_up(project):
    project.write(".gitignore", ".env\n")
    project.sh("echo NEW=1 >>.env; echo 2 >file", options=KEPT)
    host(project, f"echo LATER={SECRET} >>.env")
    shown = project.cordon("diff", "kept").stdout
    assert " TITLE=cordon-masked\n+NEW=1\n" in shown and SECRET not in shown
    assert review(project, "sync", "kept").returncode == 0
    assert review(project, "apply", "kept").returncode == 0
    assert project.sh("cat .env", options=KEPT) == MASKED + "NEW=1\n"
    assert review(project, "revert", "kept", ".env").returncode == 0
    assert project.sh("cat .env", options=KEPT) == MASKED + "LATER=cordon-masked\n"
    assert host(project, "cat .env file") == f"{REAL}LATER={SECRET}\n2\n"


def test_apply_offers_no_option_for_an_ignored_stand_in(project):
    project.write(".gitignore", ".env\n*.log\n")
    project.sh("echo NEW=1 >>.env", options=KEPT)
    said = project.cordon("apply", "kept").stderr
    assert "only a stand-in" in said and "--include-ignored" not in said
    project.sh("echo 1 >a.log", options=KEPT)
    said = project.cordon("apply", "kept").stderr
    options = shlex.split(re.search("1 ignored file, which (.*) applies", said)[1])
    assert review(project, "apply", "kept", *options).returncode == 0
    assert host(project, "cat a.log .env") == "1\n" + REAL


def test_a_sync_merges_no_real_value_into_a_stand_in(project):
    project.sh("echo NEW=1 >>.env", options=KEPT)
    host(project, f"sed -i '1i FIRST={SECRET}' .env")
    review(project, "sync", "kept", "--markers")
    assert project.sh("cat .env", options=KEPT) == MASKED + "NEW=1\n"
    assert project.cordon("apply", "kept", *EVERYTHING).returncode == 1
    review(project, "apply", "kept", "--branch", "work", "--allow-risky", "**")
    assert host(project, "git log --all --oneline -- .env") == ""


def test_a_later_run_without_the_option_cannot_put_a_stand_in_back(project):
    project.sh("cp .env /tmp/a; cp .env saved", options=KEPT)
    project.sh("mv saved .env", options=["--name", "kept"])
    assert "only a stand-in" in project.cordon("apply", "kept", *EVERYTHING).stderr


def test_masked_values_do_not_arrive_under_a_name_that_overrides_the_real_ones(project):
    project.sh("cp .env .env.local; cp .env .env.example; echo A=1 >.env.new", options=KEPT)
    assert "masked values" in project.cordon("apply", "kept", *EVERYTHING).stderr
    assert review(project, "apply", "kept", "--exclude", ".env.local").returncode == 0
    assert host(project, "cat .env.*") == MASKED + "A=1\n"


@pytest.mark.parametrize("change", ["echo A=1 >>.env.local", "echo A=1 >new; mv new .env.local"])
def test_no_change_gets_through_a_link(user_box, change):
    user_box.write("conf/vars", REAL)
    host(user_box, "ln -s conf/vars .env.local")
    user_box.sh(change, options=["--dotenv", "empty"])
    assert "only a stand-in" in user_box.cordon("apply", *EVERYTHING).stderr


def test_a_moved_directory_takes_the_real_file_along(project):
    project.write("app/.env", REAL)
    project.sh("cat app/.env; mv app web; cat web/.env", options=KEPT)
    applied = review(project, "apply", "kept", "--allow-risky", "**")
    assert applied.returncode == 0, applied.stderr
    assert host(project, "cat web/.env") == REAL


def test_an_export_replaces_no_real_file(project):
    project.sh("echo A=1 >>.env", options=KEPT)
    assert project.cordon("export", "kept", ".env", ".", "--allow-risky", "**").returncode == 1
    assert project.cordon("export", "kept", ".env", project.root / "out").returncode == 0
    assert (project.root / "out/.env").read_text() == MASKED + "A=1\n"
    project.run("sh", "-c", ": >.env", options=[*MASK, "--rm", "--export", ".env:."])


@pytest.mark.parametrize("change", ["cat .env", "echo A=1 >>.env", "sed -i s/3000/1/ .env"])
def test_git_leaves_a_stand_in_out(project, change):
    project.sh(f"{change}; echo 2 >file; git add -A; {COMMIT} -m two; git stash -uq; git clean -fq",
               options=KEPT)
    assert project.sh("git add -A; git ls-files; ls .env", options=KEPT) == "file\n.env\n"
    applied = review(project, "apply", "kept", "--exclude", ".env")
    assert applied.returncode == 0, applied.stderr
    assert host(project, "git log -1 --format=%s; git ls-files; cat .env") == "two\nfile\n" + REAL


@pytest.mark.parametrize("ending", [":", f"{COMMIT} -m two"])
def test_a_stand_in_that_was_forced_into_git_never_arrives(project, ending):
    project.sh(f"git update-index --add .env; {ending}", options=KEPT)
    refused = project.cordon("apply", "kept", *EVERYTHING)
    assert refused.returncode == 1 and "only a stand-in" in refused.stderr
    review(project, "apply", "kept", "--branch", "work", "--allow-risky", "**")
    assert host(project, "git log --all --oneline -- .env; git ls-files .env; cat .env") == REAL
