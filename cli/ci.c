#include "cli/ci.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/catalog.h"
#include "cli/directory.h"
#include "cli/helper.h"
#include "policy/ci.h"

enum {
	DEEPEST_MODULE = 16,
	DEEPEST_INCLUDE = 10, /* as in Git */
	DEEPEST_CHECKOUT = 3,
};

int ci_place_evidence(struct policy *policy, struct problem *problem)
{
	const char *temporary = getenv("RUNNER_TEMP");
	scoped_state state = STATE_NONE;

	if (!policy->ci || (policy->audit && policy->report))
		return 0;

	const int err = temporary && *temporary ? 0 : catalog_open_state(&state, problem);
	scoped_free char *directory = err < 0	   ? NULL
				      : state.path ? path_join(state.path, "ci")
						   : path_join(temporary, "cordon");
	scoped_free char *job = policy->name
					? text_copy(policy->name)
					: text_format("run-%jd-%d", (intmax_t)time(NULL), getpid());

	if (!directory)
		return err;
	if (mkdir(directory, 0700) < 0 && errno != EEXIST)
		return problem_set(problem, -errno,
				   "cannot make '%s': %s; name an --audit and a --report elsewhere",
				   directory, strerror(errno));
	if (!policy->audit)
		policy->audit = text_format("%s/%s.audit.jsonl", directory, job);
	if (!policy->report)
		policy->report = text_format("%s/%s.report.json", directory, job);
	return 0;
}

/* One that cannot be read might hold anything, and is shown empty. */
/* NOLINTNEXTLINE(misc-no-recursion): an included file may include others */
static void cover_file(struct layout *layout, const char *directory, const char *name, int depth)
{
	scoped_free char *path = name[0] == '/' ? text_copy(name) : path_join(directory, name);
	scoped_free char *parent = path_parent(path);
	scoped_free char *cleaned = NULL;
	scoped_route route = {0};

	if (depth > DEEPEST_INCLUDE || route_find(path, &route) < 0 || !S_ISREG(route.mode) ||
	    !layout_shows(layout, route.end))
		return;

	const bool is_read =
		helper_run((char *[]){"review", "clean-config", route.end, NULL}, &cleaned) == 0;

	if (!is_read || *cleaned)
		layout_add_file(layout, route.end, is_read ? cleaned : "",
				is_read ? strlen(cleaned) : 0);
	for (char *rest = cleaned, *line; is_read && (line = strsep(&rest, "\n"));)
		if (text_starts(line, CI_INCLUDE_MARK))
			cover_file(layout, parent, line + strlen(CI_INCLUDE_MARK), depth + 1);
}

/* NOLINTNEXTLINE(misc-no-recursion): a submodule's name may have slashes in it */
static void cover_below(struct layout *layout, const char *directory, int depth)
{
	scoped_free char *head = path_join(directory, "HEAD");
	scoped_fd opened = HOST_FD_NONE;
	scoped_list names = {0};

	if (depth == DEEPEST_MODULE ||
	    directory_open((struct host_fd){AT_FDCWD}, directory, &opened) < 0)
		return;
	cover_file(layout, directory, "config", 0);
	cover_file(layout, directory, "config.worktree", 0);
	if (access(head, F_OK) == 0) {
		text_list_add(&names, text_copy("modules"));
		text_list_add(&names, text_copy("worktrees"));
	} else {
		directory_list(opened, &names);
	}
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *below = path_join(directory, names.items[i]);

		cover_below(layout, below, depth + 1);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_CHECKOUT */
static void cover_checkouts_in(struct layout *layout, const char *directory, int depth)
{
	scoped_fd opened = HOST_FD_NONE;
	scoped_list names = {0};

	if (directory_open((struct host_fd){AT_FDCWD}, directory, &opened) < 0)
		return;
	directory_list(opened, &names);
	for (size_t i = 0; i < names.count; i++) {
		scoped_free char *below = path_join(directory, names.items[i]);
		const bool is_git = text_equal(names.items[i], ".git");

		if (is_git && depth > 0)
			cover_below(layout, below, 0);
		else if (!is_git && depth < DEEPEST_CHECKOUT &&
			 !text_equal(names.items[i], "node_modules"))
			cover_checkouts_in(layout, below, depth + 1);
	}
}

void ci_cover_credentials(struct layout *layout)
{
	scoped_free char *own = layout->target ? path_join(layout->target, ".git") : NULL;
	scoped_route route = {0};

	if (own && route_find(layout->repository ? layout->repository : own, &route) == 0)
		cover_below(layout, route.end, 0);
	if (own)
		cover_checkouts_in(layout, layout->target, 0);
}
