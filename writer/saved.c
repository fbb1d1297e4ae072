#include "writer/saved.h"

#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "base/random_word.h"
#include "state/state.h"
#include "writer/copy.h"

char *saved_directory(const char *state_path, const char *sandbox_name)
{
	scoped_free char *word = random_word();
	const time_t now = time(NULL);
	char date[32] = "";
	struct tm local;

	if (localtime_r(&now, &local))
		strftime(date, sizeof(date), "%Y%m%d-%H%M%S", &local);
	return text_format("%s/" STATE_SAVED "/%s-%s-%.4s", state_path, sandbox_name, date, word);
}

typedef int saver(struct walker *walker, const char *path, struct path_at place);

static int make_copy(struct walker *walker, const char *path, struct path_at place)
{
	scoped_source source = {0};
	scoped_fd copy = HOST_FD_NONE;
	int err = source_of(walker, path, &source);

	source.mode &= S_IFMT | ACCESSPERMS;
	if (err == 0)
		err = copy_make(walker, &source, place, (struct inheritance){0}, &copy);
	if (err < 0 && host_fd_valid(copy))
		unlinkat(place.directory.raw, place.name, 0);
	return err;
}

static int make_link(struct walker *walker, const char *path, struct path_at place)
{
	struct path_at at;
	const int err = walker_find(walker, path, &at);

	return err < 0 ? err
		       : (int)checked(linkat(at.directory.raw, at.name, place.directory.raw,
					     place.name, 0));
}

/* One name may be saved twice: before an apply is interrupted, and after. */
static int save(saver *make, const char *directory, const char *path, const char *label)
{
	scoped_free char *saved = path_join(directory, label);
	scoped_walker from = WALKER_NONE;
	scoped_walker to = WALKER_NONE;
	struct statx status;
	int err = walker_stat(&from, path, &status);

	if (err < 0 || !(S_ISREG(status.stx_mode) || S_ISLNK(status.stx_mode)))
		return err;
	for (;; text_replace(&saved, text_format("%s~", saved))) {
		struct path_at place;

		err = walker_make_way(&to, saved, &place);
		if (err == 0)
			err = make(&from, path, place);
		if (err != -EEXIST)
			return err < 0 ? err : 1;
	}
}

int saved_copy(const char *directory, const char *path, const char *label)
{
	return save(make_copy, directory, path, label);
}

int saved_link(const char *directory, const char *path, const char *label)
{
	return save(make_link, directory, path, label);
}

int saved_sync(const char *directory)
{
	scoped_walker walker = WALKER_NONE;
	scoped_fd opened = HOST_FD_NONE;
	int err = walker_open_directory(&walker, directory, &opened);

	return err < 0 ? err : (int)checked(syncfs(opened.raw));
}
