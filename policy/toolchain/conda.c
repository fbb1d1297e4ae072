#include "policy/toolchain/conda.h"

#include <string.h>

#include "base/scoped.h"

enum {
	LARGEST_RECORD = 64 << 20
};

/* Other environments, downloads with their addresses, settings, builds and the data of servers. */
#define NOT_INSTALLED "envs pkgs condarc.d conda-bld var"

void conda_add(struct toolchain_search *search, const char *environment)
{
	scoped_resolution top = {0};

	if (path_resolve(environment, &top) < 0 || search_follows_projects_link(search, &top) ||
	    search_objection(search, top.end) || !search_visit(search, "conda", environment))
		return;
	search_add_directories(search, environment, NOT_INSTALLED);
	text_list_add(&search->conda, move_pointer(&top.end));
}

/* Each record lists the files of one package. */
static void drop_packaged(const char *environment, struct text_list *scripts)
{
	scoped_list records = {0};

	if (scripts->count > 0)
		toolchain_glob(environment, "conda-meta/*.json", &records);
	for (size_t i = 0; i < records.count && scripts->count > 0; i++) {
		scoped_free char *record = toolchain_read(records.items[i], LARGEST_RECORD);
		struct text_list left = {0};

		for (size_t j = 0; j < scripts->count; j++) {
			scoped_free char *entry = text_format(
				"\"%s\"", path_relative(scripts->items[j], environment));

			if (!record || !strstr(record, entry))
				text_list_add(&left, text_copy(scripts->items[j]));
		}
		text_list_free(scripts);
		*scripts = left;
	}
}

/* Conda's manual tells people to keep their keys in a script of activate.d. */
void conda_find_private(const char *environment, struct text_list *out)
{
	scoped_list scripts = {0};
	scoped_list doubtful = {0};
	struct stat status;

	toolchain_glob(environment, "etc/conda/{activate.d,deactivate.d,env_vars.d}/*", &scripts);
	/* Most files of packages are hard links into the cache, which saves reading the records. */
	for (size_t i = 0; i < scripts.count; i++)
		if (lstat(scripts.items[i], &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_nlink == 1)
			text_list_add(&doubtful, text_copy(scripts.items[i]));
	drop_packaged(environment, &doubtful);
	for (size_t i = 0; i < doubtful.count; i++)
		text_list_add(out, text_copy(doubtful.items[i]));
}

const char *conda_blank_text(const char *path)
{
	return toolchain_matches("*/env_vars.d/*", path) ? "{}" : "";
}
