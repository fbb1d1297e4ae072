#include "review/checkout.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/scoped.h"
#include "review/git_format.h"
#include "review/index_file.h"

/*
 * Where libgit2 is built with Mbed TLS, as Debian's is, it parses all of the system's certificates
 * when it starts. That took a third of a small diff's time, and this program has no network.
 */
int mbedtls_x509_crt_parse_file(void *chain, const char *path);
int mbedtls_x509_crt_parse_file(UNUSED void *chain, UNUSED const char *path)
{
	return 0;
}

void git_library_start(void)
{
	static bool started;

	if (!started && git_libgit2_init() < 0)
		must_have(NULL);
	started = true;
}

char *resolve_from(const char *directory, const char *path)
{
	scoped_free char *whole = path[0] == '/' ? text_copy(path) : path_join(directory, path);
	scoped_resolution resolution = {0};

	path_resolve(whole, &resolution);
	return move_pointer(&resolution.end);
}

/* Where a file such as `.git` or `commondir` points, or NULL. */
static char *follow_pointer(const char *directory, const char *name, const char *prefix)
{
	scoped_free char *path = path_join(directory, name);
	scoped_free char *text = NULL;
	scoped_fd file = HOST_FD_NONE;

	if (host_fd_open(path, O_RDONLY | O_NONBLOCK, &file) < 0 ||
	    host_fd_read_all(file, PATH_MAX, &text) <= 0 || !text_starts(text, prefix))
		return NULL;
	text[strcspn(text, "\r\n")] = '\0';
	return resolve_from(directory, text + strlen(prefix));
}

static char *find_git_dir(const char *directory)
{
	scoped_free char *path = path_join(directory, ".git");
	struct stat status;

	if (stat(path, &status) < 0)
		return NULL;
	return S_ISDIR(status.st_mode) ? move_pointer(&path)
				       : follow_pointer(directory, ".git", "gitdir: ");
}

char *checkout_common_dir(const char *git_dir)
{
	char *common = follow_pointer(git_dir, "commondir", "");

	return common ? common : text_copy(git_dir);
}

struct checkout *checkout_open(const char *directory)
{
	char *git_dir = find_git_dir(directory);

	if (!git_dir)
		return NULL;

	struct checkout *checkout = must_have(calloc(1, sizeof(*checkout)));

	checkout->top = text_copy(directory);
	checkout->git_dir = git_dir;
	checkout->common_dir = checkout_common_dir(git_dir);
	return checkout;
}

char *checkout_find_top(const char *directory)
{
	for (scoped_free char *top = text_copy(directory);; text_replace(&top, path_parent(top))) {
		scoped_free char *git_dir = find_git_dir(top);

		if (git_dir)
			return move_pointer(&top);
		if (text_equal(top, "/"))
			return NULL;
	}
}

void checkout_close(struct checkout *checkout)
{
	if (!checkout)
		return;
	if (checkout->index)
		index_file_free(checkout->index);
	free(checkout->index);
	free(checkout->top);
	free(checkout->git_dir);
	free(checkout->common_dir);
	free(checkout);
}

git_config *checkout_config(const struct checkout *checkout)
{
	scoped_free char *local = path_join(checkout->common_dir, "config");
	git_config *config = NULL;

	git_library_start();
	if (git_config_open_default(&config) == 0)
		git_config_add_file_ondisk(config, local, GIT_CONFIG_LEVEL_LOCAL, NULL, 0);
	return config;
}

char *checkout_setting(const struct checkout *checkout, const char *key)
{
	git_config *config = checkout_config(checkout);
	git_buf value = {0};
	char *path = NULL;

	if (config && git_config_get_path(&value, config, key) == 0 && value.size > 0)
		path = resolve_from(checkout->top, value.ptr);
	git_buf_dispose(&value);
	git_config_free(config);
	return path;
}

char *checkout_configured_top(const char *git_dir)
{
	scoped_free char *path = path_join(git_dir, "config");
	git_config *config = NULL;
	git_buf value = {0};
	char *top = NULL;

	git_library_start();
	if (git_config_open_ondisk(&config, path) == 0 &&
	    git_config_get_string_buf(&value, config, "core.worktree") == 0)
		top = resolve_from(git_dir, value.ptr);
	git_buf_dispose(&value);
	git_config_free(config);
	return top;
}

static struct index_file *read_index(const char *git_dir)
{
	scoped_free struct index_file *index = must_have(calloc(1, sizeof(*index)));

	if (index_file_read_hosts(git_dir, git_format_on_host(git_dir).id_size, index) == 0)
		return move_pointer(&index);
	index_file_free(index);
	return NULL;
}

bool checkout_tracks(struct checkout *checkout, const char *path)
{
	if (!checkout->index_tried)
		checkout->index = read_index(checkout->git_dir);
	checkout->index_tried = true;
	return !checkout->index ||
	       index_file_find(checkout->index, path_relative(path, checkout->top));
}
