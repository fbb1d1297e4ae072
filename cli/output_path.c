#include "cli/output_path.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/scoped.h"

/* A report and an audit log name cordon's version among their first fields. */
static bool is_earlier_evidence(const char *path)
{
	scoped_fd file = HOST_FD_NONE;
	char start[128] = "";

	if (host_fd_open(path, O_RDONLY | O_NONBLOCK, &file) < 0)
		return false;

	const ssize_t size = read(file.raw, start, sizeof(start) - 1);

	return size == 0 || text_starts(start, "cordon: ") ||
	       (start[0] == '{' && strstr(start, "\"cordon_version\":"));
}

/* As where `build` is a link to another of the project's directories. */
static bool is_harmless(const struct resolution *output, const char *target, const char *path)
{
	scoped_free char *below = text_format("%s/", output->end + strlen(target));

	if (!text_equal(basename(output->end), basename(path)) || strcasestr(below, "/.git/"))
		return false;
	return output->error == -ENOENT || S_ISDIR(output->mode) ||
	       (S_ISREG(output->mode) && is_earlier_evidence(output->end));
}

int output_path_check(const char *project, const char *option, const char *path,
		      struct problem *problem)
{
	scoped_resolution target = {0};
	scoped_resolution output = {0};

	if (!path || !project || path_resolve(project, &target) < 0)
		return 0;
	path_resolve(path, &output);
	for (size_t i = 0; i < output.links.count; i++) {
		if (!path_within(output.links.items[i], target.end))
			continue;
		if (path_within(output.end, target.end) && is_harmless(&output, target.end, path))
			return 0;
		return problem_set(problem, -ELOOP,
				   "cannot use --%s '%s': the project's link '%s' leads it to "
				   "'%s'; name that if you mean it, or choose another place",
				   option, path, output.links.items[i], output.end);
	}
	return 0;
}
