#include "review/saved.h"

#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "review/content.h"

char *random_word(void)
{
	uint32_t random = 0;

	if (getrandom(&random, sizeof(random), 0) < 0)
		random = (uint32_t)getpid() ^ (uint32_t)time(NULL);
	return text_format("%08x", random);
}

char *saved_directory(const char *state_path, const char *sandbox_name)
{
	scoped_free char *word = random_word();
	const time_t now = time(NULL);
	char date[32] = "";
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%Y%m%d-%H%M%S", &local);
	return text_format("%s/saved/%s-%s-%.4s", state_path, sandbox_name, date, word);
}

/* One name may be saved twice: before an apply is interrupted, and after. */
static int copy_to_free_name(struct merged_tree *merged, const struct merged_file *source,
			     const char *directory, const char *label)
{
	scoped_free char *path = path_join(directory, label);
	scoped_walker walker = WALKER_NONE;

	for (;;) {
		scoped_fd copy = HOST_FD_NONE;
		struct path_at at;
		int err = walker_make_way(&walker, path, &at);

		if (err == 0)
			err = content_copy(merged, source, at, (struct inheritance){0}, &copy);
		if (err != -EEXIST)
			return err;
		text_replace(&path, text_format("%s~", path));
	}
}

int saved_add(const char *directory, const char *path, const char *label)
{
	struct merged_tree merged = {.walker = WALKER_NONE};
	struct statx status;
	int err = walker_stat(&merged.walker, path, &status);
	scoped_merged_file source = {.mode = status.stx_mode,
				     .size = status.stx_size,
				     .mtime = time_of(status.stx_mtime),
				     .host = text_copy(path)};
	bool is_copied = S_ISREG(source.mode) || S_ISLNK(source.mode);

	if (err == 0 && is_copied)
		err = copy_to_free_name(&merged, &source, directory, label);
	walker_reset(&merged.walker);
	return err < 0 ? err : is_copied;
}

int saved_sync(const char *directory)
{
	scoped_walker walker = WALKER_NONE;
	scoped_fd opened = HOST_FD_NONE;
	int err = walker_open_directory(&walker, directory, &opened);

	return err < 0 ? err : (int)checked(syncfs(opened.raw));
}
