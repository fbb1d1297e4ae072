"""The presets of --with."""

import pytest

from harness import SYSTEM_PATH, one_line

# For each preset: files in the home that it shows, and files that it must not.
PRESETS = {
    "rust": ([".cargo/bin/cargo", ".cargo/registry/a", ".rustup/toolchains/stable/bin/rustc"],
             [".cargo/credentials.toml", ".cargo/config.toml"]),
    "node": ([".nvm/versions/node/v20/bin/node", ".npm/_cacache/a"],
             [".npmrc", ".nvm/versions/node/v20/etc/npmrc", ".npm/_logs/a"]),
    "python": ([".pyenv/versions/3.12/bin/python", "miniconda3/envs/a/lib/b", ".cache/pip/http/a"],
               [".pyenv/versions/3.12/pip.conf", "miniconda3/.condarc", ".config/pip/pip.conf"]),
    "java": ([".m2/repository/a", ".sdkman/candidates/maven/3/bin/mvn", ".gradle/wrapper/a"],
             [".m2/settings.xml", ".gradle/gradle.properties",
              ".sdkman/candidates/maven/3/conf/settings.xml"]),
    "go": (["go/bin/tool", "go/pkg/mod/example.com/a", "sdk/go1.22/bin/go"],
           ["go/src/private/a", "go/pkg/mod/cache/vcs/a/config", ".netrc"]),
}


def files_in(box, top, presets, **keywords):
    found = box.output("find", top, "-type", "f", "-printf", r"%P\n",
                       options=["--with", presets], **keywords)
    return sorted(found.splitlines())


@pytest.mark.parametrize("presets", [*PRESETS, "rust,go"])
def test_a_preset_shows_its_toolchain_and_no_credentials(user_box, presets):
    for shown, hidden in PRESETS.values():
        for name in shown + hidden:
            user_box.write(user_box.home / name)
    assert files_in(user_box, user_box.home, presets) == \
        sorted(name for preset in presets.split(",") for name in PRESETS[preset][0])


def test_a_variable_moves_a_toolchain(box):
    cargo = box.root / "cargo"
    box.write(cargo / "bin/tool", "tool\n")
    box.write(cargo / "credentials.toml")
    assert box.sh("cd $CARGO_HOME; touch .package-cache; ls; cat bin/tool",
                  options=["--with", "rust"], env={"CARGO_HOME": cargo}) == "bin\ntool\n"


def test_nothing_leads_a_preset_to_a_whole_home_or_to_keys(user_box):
    home = user_box.home
    for name in ("notes", ".ssh/id_rsa", "documents/a", ".cargo/credentials"):
        user_box.write(home / name)
    (home / ".cargo/bin").symlink_to(home)
    (home / ".cargo/git").symlink_to(home / ".ssh")
    (user_box.project / "lib").symlink_to(home / "documents")
    env = {"JAVA_HOME": home, "GOPATH": home, "VIRTUAL_ENV": user_box.project,
           "PATH": f"{home}:{home}/.ssh:{home}/.cargo:{user_box.project}/lib:/:{SYSTEM_PATH}"}
    assert files_in(user_box, home, "rust,java,go,python,auto", env=env) == []


def test_auto_shows_what_path_points_to(user_box):
    home = user_box.home
    shown = [".cargo/bin/cargo", ".rustup/toolchains/a", "tool/bin/a", "tool/lib/b"]
    for name in (*shown, "tool/etc/npmrc", ".m2/repository/a"):
        user_box.write(home / name)
    path = f"{home}/.cargo/bin:{home}/tool/bin:{home}/absent:{SYSTEM_PATH}"
    assert files_in(user_box, home, "auto", env={"PATH": path}) == shown


def test_git_gives_the_name_and_address_alone(box):
    box.write(box.home / ".gitconfig", '[user]\nname = "A \\"B\\" #C"\n[include]\npath = more\n'
              "[http]\nextraHeader = TOKEN\n")
    box.write(box.home / "more", "[user]\nemail = a@good.test\n")
    assert box.sh("git init -q /tmp/new; cd /tmp/new; git commit -qm test --allow-empty; "
                  "git log --format='%an <%ae>'; ! git config -l | grep TOKEN",
                  options=["--with", "git"]) == 'A "B" #C <a@good.test>\n'


def test_the_hint_for_a_hidden_command_names_its_preset(user_box):
    tool = user_box.write(user_box.home / ".cargo/bin/tool", "#!/bin/sh\necho ran", 0o755)
    user_box.env["PATH"] += f":{tool.parent}"
    assert one_line(user_box.run("tool"), 127).endswith("show it with --with rust\n")
    assert user_box.output("tool", options=["--with", "rust"]) == "ran\n"
