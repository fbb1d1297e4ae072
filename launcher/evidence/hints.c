#include "launcher/evidence/hints.h"

#include <linux/binfmts.h>
#include <string.h>
#include <unistd.h>

#include "arch/machine.h"
#include "base/escape.h"
#include "base/scoped.h"
#include "policy/layout/toolchain_advice.h"
#include "policy/toolchain/script.h"
#include "policy/toolchain/search.h"

static char *from_start(const struct layout *layout, const char *path)
{
	return path[0] == '/' ? text_copy(path) : path_join(layout->directory, path);
}

static bool is_visible(const struct layout *layout, const char *path)
{
	scoped_resolution resolution = {0};

	return layout_route(layout, path, &resolution) == 0 &&
	       layout_shows_route(layout, &resolution);
}

/* With an image, the host's system directories do not count. */
static bool is_program(const struct layout *layout, const char *path)
{
	scoped_resolution resolution = {0};

	if (layout_route(layout, path, &resolution) < 0 || !S_ISREG(resolution.mode))
		return false;

	scoped_free char *source = layout_source_of(layout, resolution.end);

	return access(source, X_OK) == 0;
}

/* Where the host has `name`, as execvp(3) would search; or NULL. */
static char *find_program(const struct command_lookup *lookup, const char *name, bool only_visible)
{
	if (strchr(name, '/')) {
		scoped_free char *path = from_start(lookup->layout, name);

		return is_program(lookup->layout, path) &&
				       (!only_visible || is_visible(lookup->layout, path))
			       ? move_pointer(&path)
			       : NULL;
	}

	scoped_free char *entries = text_copy(lookup->path);

	for (char *rest = entries; rest;) {
		scoped_free char *directory = from_start(lookup->layout, strsep(&rest, ":"));
		scoped_free char *path = path_join(directory, name);

		if (is_program(lookup->layout, path) &&
		    (!only_visible || is_visible(lookup->layout, path)))
			return move_pointer(&path);
	}
	return NULL;
}

static char *find_hidden_program(const struct command_lookup *lookup, const char *name)
{
	scoped_free char *path = find_program(lookup, name, false);

	return path && !is_visible(lookup->layout, path) ? move_pointer(&path) : NULL;
}

static char *describe_shadowed(const struct command_lookup *lookup, const char *name)
{
	scoped_free char *hidden = find_hidden_program(lookup, name);
	scoped_free char *visible = hidden ? find_program(lookup, name, true) : NULL;
	scoped_free char *end = visible ? realpath(hidden, NULL) : NULL;

	/* --with has its own line for those. */
	if (!end || text_list_has(&lookup->layout->with.hidden, end))
		return NULL;

	scoped_free char *options = toolchain_option_for(lookup->layout, hidden);

	return text_format("running %s, because %s, earlier in PATH, is hidden; show it with %s",
			   visible, hidden, options);
}

/* The NAME, if the command is a script that starts `#!/usr/bin/env [OPTION...] NAME`; or NULL. */
static char *read_env_interpreter(const struct command_lookup *lookup)
{
	scoped_free char *script = find_program(lookup, lookup->command, true);
	scoped_resolution resolution = {0};
	scoped_list programs = {0};

	if (!script || layout_route(lookup->layout, script, &resolution) < 0)
		return NULL;

	scoped_free char *source = layout_source_of(lookup->layout, resolution.end);
	scoped_free char *text = toolchain_read(source, BINPRM_BUF_SIZE);

	script_find_interpreters(text ? text : "", &programs);
	return programs.count > 1 ? text_copy(programs.items[1]) : NULL;
}

char *hint_shadowed(const struct command_lookup *lookup)
{
	char *line = describe_shadowed(lookup, lookup->command);
	scoped_free char *interpreter = line ? NULL : read_env_interpreter(lookup);

	return interpreter ? describe_shadowed(lookup, interpreter) : line;
}

static char *describe_hidden_interpreter(const struct command_lookup *lookup,
					 const char *interpreter)
{
	scoped_free char *options = toolchain_option_for(lookup->layout, interpreter);

	return text_format("'%s' needs the interpreter %s, which is on the host but not in the "
			   "sandbox; show it with %s",
			   lookup->command, interpreter, options);
}

char *hint_env_interpreter(const struct command_lookup *lookup)
{
	scoped_free char *name = read_env_interpreter(lookup);
	scoped_free char *hidden = name ? find_hidden_program(lookup, name) : NULL;

	return hidden ? describe_hidden_interpreter(lookup, hidden) : NULL;
}

static bool has_repository(const char *directory)
{
	scoped_free char *path = path_join(directory, ".git");

	return access(path, F_OK) == 0;
}

char *hint_repository(const struct layout *layout)
{
	if (!layout->target)
		return NULL;

	scoped_free char *root = text_copy(layout->target);

	while (!text_equal(root, "/") && !has_repository(root))
		text_replace(&root, path_parent(root));
	/* A repository of dotfiles is no reason to suggest showing the whole home. */
	if (text_equal(root, "/") || text_list_has(&layout->homes, root) ||
	    layout_shows(layout, root))
		return NULL;

	scoped_free char *word = escape_shell_word(root);

	return text_format("the target is part of a git repository whose root is hidden; if the "
			   "command needs it, use -C %s",
			   word);
}

char *hint_foreign_target(const struct layout *layout)
{
	struct stat status;

	if (!layout->target || layout_part_at(layout, layout->target)->read_only)
		return NULL;
	/* The mode tells that apart from a read-only mount, which guests can write over. */
	if (stat(layout->target, &status) < 0 || status.st_uid == geteuid() || geteuid() == 0 ||
	    (status.st_mode & S_IWOTH) ||
	    ((status.st_mode & S_IWGRP) && group_member(status.st_gid)) ||
	    access(layout->target, W_OK) == 0)
		return NULL;
	return text_copy(
		"the target belongs to another user, so the command cannot write there; if "
		"it has to, run it in a copy of your own, made with 'cp -R'");
}

char *hint_git_options(const struct layout *layout)
{
	if (!layout->git_options)
		return NULL;
	return text_format(
		"the target's .git leads to a repository that does not name the target as "
		"its own; if you trust that, let Git use it with %s",
		layout->git_options);
}

static char *describe_missing_interpreter(const struct command_lookup *lookup,
					  const char *interpreter)
{
	scoped_free char *path = from_start(lookup->layout, interpreter);

	if (is_program(lookup->layout, path))
		return describe_hidden_interpreter(lookup, path);
	return text_format("'%s' needs the interpreter '%s', which does not exist; %s",
			   lookup->command, interpreter,
			   strchr(interpreter, '\r') ? "convert the script's CRLF line ends"
						     : "install it, or correct the program");
}

static char *describe_missing(const struct command_lookup *lookup)
{
	scoped_free char *program = find_program(lookup, lookup->command, false);

	if (program) {
		scoped_free char *options = toolchain_option_for(lookup->layout, program);

		return text_format("%s is on the host but not in the sandbox; show it with %s",
				   program, options);
	}
	if (strchr(lookup->command, ' '))
		return text_format("'%s': command not found; give each argument as a word of its "
				   "own, or use sh -c",
				   lookup->command);
	if (strchr(lookup->command, '/'))
		return text_format("'%s': not found; the command starts in %s", lookup->command,
				   lookup->layout->directory);
	if (lookup->layout->system_root)
		return text_format(
			"'%s': command not found in the image; check its spelling and PATH",
			lookup->command);
	return text_format("'%s': command not found; check its spelling and PATH", lookup->command);
}

static char *describe_refused(const struct command_lookup *lookup, int error)
{
	scoped_free char *program = find_program(lookup, lookup->command, false);
	scoped_resolution resolution = {0};
	const struct view_part *part = NULL;

	if (error == EACCES && program && path_resolve(program, &resolution) == 0)
		part = layout_part_at(lookup->layout, resolution.end);
	if (part && layout_denying_rule(lookup->layout, resolution.end))
		return text_format("cannot run %s: --deny-read %s covers it", program,
				   layout_denying_rule(lookup->layout, resolution.end));
	if (part && part->kind == VIEW_SYSTEM && !lookup->layout->system_root) {
		scoped_free char *word = escape_shell_word(program);

		return text_format(
			"cannot run %s: system directories show only what every user may "
			"read; show it with --allow-read %s",
			program, word);
	}

	const char *remedy = "";

	if (error == EACCES)
		remedy = "; it must be a file that you may read and execute";
	else if (error == ENOEXEC)
		remedy = "; it must be an " NATIVE_NAME " program, or a script with a #! line";
	return text_format("cannot run '%s': %s%s", lookup->command, strerror(error), remedy);
}

static char *describe_cause(const struct command_lookup *lookup, const struct outcome *outcome)
{
	if (outcome->interpreter)
		return describe_missing_interpreter(lookup, outcome->interpreter);
	if (outcome->exec_error == ENOENT)
		return describe_missing(lookup);
	return describe_refused(lookup, outcome->exec_error);
}

char *describe_not_started(const struct command_lookup *lookup, const struct outcome *outcome)
{
	scoped_free char *cause = describe_cause(lookup, outcome);

	if (!lookup->usual || !*lookup->command || text_equal(lookup->usual, lookup->command))
		return move_pointer(&cause);

	scoped_free char *program = escape_shell_word(lookup->usual);
	scoped_free char *word = escape_shell_word(lookup->command);

	return text_format("%s; if it is an argument for %s, write -- %s %s", cause, program,
			   program, word);
}
