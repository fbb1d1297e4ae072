#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "base/variables.h"
#include "cli/status.h"
#include "policy/exec_rules.h"
#include "policy/tool/why.h"

enum {
	MOST_SCRIPTS = 5 /* each the interpreter of the last; execve(2) */
};

struct inquiry {
	const struct policy *policy;
	const struct resolved_policy *resolved;
	struct exec_rules rules;
};

/* The first that a guest would find; else the first that the host has; else NULL. */
static char *search(const struct layout *layout, const char *search_path, const char *name)
{
	scoped_free char *entries = text_copy(search_path);
	scoped_free char *hidden = NULL;

	for (char *rest = entries; rest;) {
		const char *directory = strsep(&rest, ":");
		scoped_free char *path = path_join(*directory ? directory : ".", name);
		scoped_resolution resolution = {0};

		if (layout_route(layout, path, &resolution) < 0 || !S_ISREG(resolution.mode) ||
		    !(resolution.mode & 0111))
			continue;
		if (layout_shows_route(layout, &resolution))
			return move_pointer(&path);
		if (!hidden)
			hidden = move_pointer(&path);
	}
	return move_pointer(&hidden);
}

static struct answer judge_content(const struct inquiry *inquiry, const char *path,
				   const struct sha256 *digest)
{
	const struct exec_decision decision = exec_rules_judge(&inquiry->rules, digest);
	scoped_free char *word = escape_shell_word(path);

	if (decision.verdict == EXEC_UNLISTED)
		return why_answer(WHY_DENIED, "no rule covers %s; allow it with --allow-exec %s",
				  path, word);
	if (decision.verdict == EXEC_DENIED)
		return why_answer(WHY_DENIED, "%s has the content of --deny-exec %s", path,
				  inquiry->policy->deny_exec.items[decision.rule->index]);
	if (!decision.rule)
		return why_answer(WHY_ALLOWED, "no --allow-exec or --deny-exec restricts %s", path);
	if (decision.rule->kind == EXEC_RULE_LINKER)
		return why_answer(WHY_ALLOWED, "%s is the system's dynamic linker", path);
	return why_answer(WHY_ALLOWED, "%s has the content of --allow-exec %s", path,
			  inquiry->policy->allow_exec.items[decision.rule->index]);
}

/* That of a `#!` line, or NULL. */
static char *interpreter_of(struct host_fd file)
{
	char line[256] = "";
	char *rest = NULL;

	if (pread(file.raw, line, sizeof(line) - 1, 0) < 0 || !text_starts(line, "#!"))
		return NULL;
	*strchrnul(line, '\n') = '\0';
	return text_copy_optional(strtok_r(line + strlen("#!"), " \t", &rest));
}

static struct answer judge_file(const struct inquiry *inquiry, const char *path, char **interpreter)
{
	const struct answer reading = why_read(inquiry->policy, inquiry->resolved, path);
	scoped_resolution resolution = {0};
	scoped_fd file = HOST_FD_NONE;
	struct sha256 digest;

	if (reading.status != WHY_ALLOWED)
		return reading;
	layout_route(&inquiry->resolved->layout, path, &resolution);

	scoped_free char *source = layout_source_of(&inquiry->resolved->layout, resolution.end);

	if (!S_ISREG(resolution.mode) || access(source, X_OK) < 0)
		return why_answer(WHY_DENIED, "%s is not an executable file", path);

	int err = host_fd_open(source, O_RDONLY | O_NONBLOCK, &file);

	if (err == 0)
		err = sha256_of_file(file, EXEC_LARGEST_PROGRAM, &digest);
	if (err < 0)
		return why_answer(STATUS_FAILED, "cannot hash '%s': %s", path, strerror(-err));
	*interpreter = interpreter_of(file);
	return judge_content(inquiry, path, &digest);
}

static struct answer judge_program(const struct inquiry *inquiry, const char *path)
{
	scoped_free char *next = NULL;
	const struct answer own = judge_file(inquiry, path, &next);

	for (int depth = 0; own.status == WHY_ALLOWED && next && depth < MOST_SCRIPTS; depth++) {
		scoped_free char *interpreter = move_pointer(&next);
		const struct answer further = judge_file(inquiry, interpreter, &next);

		if (further.status != WHY_ALLOWED)
			return why_answer(further.status, "%s needs an interpreter: %s", path,
					  further.text);
	}
	return own;
}

struct answer why_exec(const struct policy *policy, const struct resolved_policy *resolved,
		       const char *program)
{
	const char *search_path = environment_get(resolved->environment.items, "PATH");
	scoped_free char *path = strchr(program, '/')
					 ? text_copy(program)
					 : search(&resolved->layout, search_path, program);
	scoped_exec_rules rules = {0};
	struct problem problem = {0};

	if (exec_rules_build(&rules, policy, search_path, resolved->layout.system_root, &problem) <
	    0)
		return why_answer(STATUS_FAILED, "%s", problem.text);
	if (!path)
		return why_answer(WHY_DENIED, "no directory of PATH has %s", program);
	return judge_program(&(struct inquiry){policy, resolved, rules}, path);
}
