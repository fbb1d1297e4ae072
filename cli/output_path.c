#include "cli/output_path.h"

#include <errno.h>
#include <string.h>

#include "base/path.h"

int output_path_check(const char *project, const char *option, const char *path,
		      struct problem *problem)
{
	scoped_resolution target = {0};
	scoped_resolution output = {0};

	if (!path || !project || path_resolve(project, &target) < 0)
		return 0;
	path_resolve(path, &output);
	/* As where `build` is a link to another of the project's directories. */
	if (path_within(output.end, target.end) && text_equal(basename(output.end), basename(path)))
		return 0;
	for (size_t i = 0; i < output.links.count; i++) {
		if (path_within(output.links.items[i], target.end))
			return problem_set(
				problem, -ELOOP,
				"cannot use --%s '%s': the project's link '%s' leads it to "
				"'%s'; name that if you mean it, or choose another place",
				option, path, output.links.items[i], output.end);
	}
	return 0;
}
