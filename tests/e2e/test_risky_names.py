"""Which names are risky, and from where a path is judged."""

import pytest

from reviewing import apply, changes, guest, host, make_repository, stopped, succeeded

RISKY = """
    mise.local.toml .mise.ci.toml .mise/config.toml mise/config.local.toml mise/conf.d/a.toml
    .config/mise.toml .config/mise/conf.d/a.toml .miserc.toml .rtx.toml mise-tasks/x .tool-versions
    lefthook-local.yml .lefthook-local.toml .config/lefthook.jsonc .lefthook/pre-commit/x
    .pre-commit-config.yml .huskyrc.js .lintstagedrc .envrc.local sub/MISE.LOCAL.TOML
    .opencode/plugin/x.js opencode.jsonc .kiro/settings/mcp.json .clinerules/hooks/TaskStart
    .roo/mcp.json .github/hooks/a.json .amazonq/mcp.json .helix/languages.toml .lazy.lua
    a.sublime-project a.code-workspace .woodpecker.yaml .cirrus.yml azure-pipelines.yaml
    .github/workflows/x.yml .pnpmfile.cjs .yarnrc.yml .yarn/plugins/x.cjs .cargo/config.toml
""".split()
ORDINARY = """
    promise.toml src/mise/main.rs bin/mise linux/.config .config/other.toml docs/lefthook.md
    .github/CODEOWNERS workflows/x.yml .envrc.example .yarn/cache/x.zip Cargo.toml package.json
    Makefile AGENTS.md node_modules/x/.yarnrc.yml .gitignore .root
""".split()


def write(*paths):
    return f"for f in {' '.join(paths)}; do mkdir -p $(dirname $f); echo x > $f; done"


def risky(box):
    return {path for path, change in changes(box, "--all").items() if change["risky"]}


def test_each_tools_names_are_risky_and_no_others(user_box):
    guest(user_box, write(*RISKY, *ORDINARY))
    assert risky(user_box) == set(RISKY)
    assert "risky: mise.local.toml" in stopped(user_box)


def test_a_link_in_place_of_a_directory_on_the_way_is_risky(user_box):
    guest(user_box, write("plain/config.toml") + "; ln -s plain .cargo; ln -s plain other")
    assert risky(user_box) == {".cargo"}


@pytest.mark.parametrize("in_repository", [True, False])
@pytest.mark.parametrize("target, path", [
    (".github", "workflows/x.yml"), (".github/workflows", "x.yml"), (".kiro/settings", "mcp.json"),
])
def test_the_names_above_the_target_count(user_box, in_repository, target, path):
    if in_repository:
        make_repository(user_box)
    user_box.project = user_box.write(f"{target}/kept").parent
    guest(user_box, write(path))
    assert risky(user_box) == {path}
    stopped(user_box)
    apply(user_box, "--allow-risky", path)


def test_a_repository_under_a_risky_name_is_ordinary_unless_it_is_a_submodule(user_box):
    make_repository(user_box)
    outer = user_box.project
    user_box.project = user_box.write(".claude/worktrees/one/kept").parent
    make_repository(user_box)
    guest(user_box, write("file"))
    assert risky(user_box) == set()
    host(user_box, "git add .claude/worktrees/one", cwd=outer)
    assert risky(user_box) == {"file"}


def test_export_judges_a_path_where_it_would_lie(user_box):
    guest(user_box, write("workflows/x.yml"))
    result = user_box.cordon("export", "work", "workflows", "../other/.github")
    assert result.returncode == 1 and "risky: workflows/x.yml" in result.stderr
    assert not (user_box.root / "other/.github/workflows/x.yml").exists()
    succeeded(user_box.cordon("export", "work", "workflows", "../other"))
