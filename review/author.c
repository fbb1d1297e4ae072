#include "review/author.h"

#include <git2.h>
#include <stdio.h>
#include <string.h>

#include "base/scoped.h"
#include "base/text.h"
#include "cli/helper.h"
#include "review/checkout.h"

static void print_value(git_config *config, const char *key)
{
	scoped_free char *name = text_format("user.%s", key);
	git_buf value = {0};

	if (git_config_get_string_buf(&value, config, name) < 0)
		return;
	printf("\t%s = \"", key);
	for (const char *next = value.ptr; *next; next++)
		printf("%s%c", strchr("\"\\\n", *next) ? "\\" : "", *next == '\n' ? 'n' : *next);
	printf("\"\n");
	git_buf_dispose(&value);
}

/* The repository only decides which `includeIf` sections count. */
static int add_own_files(git_config *config, const git_repository *repository)
{
	const char *chosen = getenv("GIT_CONFIG_GLOBAL");
	git_buf xdg = {0};
	git_buf global = {0};
	int err = 0;

	if (!chosen && git_config_find_xdg(&xdg) == 0)
		err = git_config_add_file_ondisk(config, xdg.ptr, GIT_CONFIG_LEVEL_XDG, repository,
						 0);
	if (!chosen && git_config_find_global(&global) == 0)
		chosen = global.ptr;
	if (err == 0 && chosen && *chosen)
		err = git_config_add_file_ondisk(config, chosen, GIT_CONFIG_LEVEL_GLOBAL,
						 repository, 0);
	git_buf_dispose(&xdg);
	git_buf_dispose(&global);
	return err;
}

git_config *author_open_config(const char *target)
{
	/* A configuration goes on using its repository. */
	static git_repository *repository;
	git_config *config = NULL;

	git_library_start();
	if (!repository && *target && git_repository_open_ext(&repository, target, 0, NULL) < 0)
		repository = NULL;
	if (git_config_new(&config) == 0 && add_own_files(config, repository) == 0)
		return config;
	git_config_free(config);
	return NULL;
}

int author_print(const char *target)
{
	git_config *config = author_open_config(target);

	if (!config) {
		printf("--with git cannot read your git configuration: %s; correct it",
		       git_error_last() ? git_error_last()->message : "unknown error");
		return HELPER_REFUSED;
	}
	printf("[user]\n");
	print_value(config, "name");
	print_value(config, "email");
	git_config_free(config);
	return 0;
}
