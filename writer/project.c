#include "writer/project.h"

#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "base/path.h"
#include "layer/frozen.h"

bool path_is_plain(const char *path)
{
	if (text_equal(path, "/"))
		return true;
	for (const char *slash = path, *end; *slash; slash = end) {
		end = strchrnul(slash + 1, '/');
		if (*slash != '/' ||
		    (end - slash <= 3 && slash + 1 + strspn(slash + 1, ".") == end))
			return false;
	}
	return *path;
}

static bool lies_in(const char *path, const char *directory)
{
	return directory && path_within(path, directory);
}

bool project_covers(const struct project *project, const char *path)
{
	const struct write_site *site = &project->site;

	return path_is_plain(path) && !lies_in(path, site->state_path) &&
	       (lies_in(path, site->target) || lies_in(path, site->repository));
}

char *project_label(const struct project *project, const char *path)
{
	const struct write_site *site = &project->site;

	if (lies_in(path, site->target))
		return text_copy(path_below(path, site->target) ? path_relative(path, site->target)
								: ".");
	return lies_in(path, site->repository)
		       ? text_format(".git%s", path + strlen(site->repository))
		       : text_copy(path + 1);
}

/* The review helper cannot give a sandbox a link to another's layer. */
static bool is_frozen_file(const struct project *project, const char *path)
{
	scoped_free char *layers = path_join(project->site.state_path, FROZEN_DIRECTORY);
	const uint64_t id =
		path_below(path, layers) ? strtoull(path_relative(path, layers), NULL, 10) : 0;
	scoped_free char *layer = path_join(layers, decimal(id).text);

	return path_below(path, layer) &&
	       faccessat(project->sandbox.raw, frozen_link_name(id).text, F_OK, 0) == 0;
}

bool project_offers(const struct project *project, const struct source *source, bool is_allowed)
{
	const char *path = source->path;

	if (source->mode & ~(S_IFMT | ACCESSPERMS))
		return false;
	if (!path)
		return source->text && (S_ISREG(source->mode) || S_ISLNK(source->mode));
	/* A guest can move a file into the project that it may not read, and that is risky. */
	return S_ISREG(source->mode) && !source->text && path_is_plain(path) &&
	       (lies_in(path, project->site.sandbox_path) || is_frozen_file(project, path) ||
		lies_in(path, project->grant.workspace) || project_covers(project, path) ||
		(is_allowed && !lies_in(path, project->site.state_path)));
}

bool link_leaves(const char *top, const char *path, const char *text)
{
	scoped_free char *reached = text[0] == '/' ? text_copy("/") : path_parent(path);
	scoped_free char *names = text_copy(text);
	char *rest = NULL;

	for (char *name = strtok_r(names, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
		path_advance(&reached, name);
		if (path_below(reached, top) && strcasecmp(name, ".git") == 0)
			return true;
	}
	return !path_within(reached, top);
}

int project_refuse(struct project *project, const char *path, const char *reason)
{
	return problem_set(&project->problem, -EPERM, "refused to write '%s': %s", path, reason);
}

int project_fail(struct project *project, int err, const char *verb, const char *path)
{
	return problem_set(&project->problem, err, "cannot %s '%s': %s", verb, path,
			   strerror(-err));
}
