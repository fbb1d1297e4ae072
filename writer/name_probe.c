#include "writer/name_probe.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "base/random_word.h"
#include "writer/attributes.h"

/* A guest's names go one level down, where they cannot meet ours. */
static int make_directory(struct name_probe *probe, const char *label)
{
	scoped_free char *path = text_format("%s%s", probe->path, label);
	struct path_at at;
	int err = walker_find(&probe->walker, path, &at);

	return err < 0 ? err : (int)checked(mkdirat(at.directory.raw, at.name, S_IRWXU));
}

bool name_probe_begin(struct name_probe *probe, const char *directory)
{
	scoped_free char *word = random_word();
	scoped_free char *name = text_format(".cordon-try-%s", word);

	name_probe_end(probe);
	probe->path = path_join(directory, name);
	if (make_directory(probe, "") == 0)
		return make_directory(probe, "/names") == 0;
	text_replace(&probe->path, NULL);
	return false;
}

void name_probe_end(struct name_probe *probe)
{
	struct path_at at;

	if (probe->path && walker_find(&probe->walker, probe->path, &at) == 0)
		directory_remove(at.directory, at.name);
	walker_reset(&probe->walker);
	text_replace(&probe->path, NULL);
}

static int make_empty_file(struct path_at at)
{
	scoped_fd file = HOST_FD_NONE;

	return host_fd_open_at(at.directory, at.name, O_WRONLY | O_CREAT | O_EXCL, &file);
}

static int make_stand_in(const struct source *file, struct path_at at)
{
	if (S_ISDIR(file->mode))
		return (int)checked(mkdirat(at.directory.raw, at.name, S_IRWXU));
	if (!S_ISLNK(file->mode) || !file->text)
		return make_empty_file(at);
	return (int)checked(symlinkat(file->text, at.directory.raw, at.name));
}

/* Windows drops dots and spaces from the end of a name, and reports no error. */
static bool is_shortened(struct name_probe *probe, const char *path)
{
	if (!strchr(". ", path[strlen(path) - 1]))
		return false;

	scoped_free char *parent = path_parent(path);
	scoped_list names = {0};

	return walker_list(&probe->walker, parent, &names) == 0 &&
	       !text_list_has(&names, basename(path));
}

static enum misfit explain(int err, const struct source *file)
{
	if (err == -EEXIST)
		return MISFIT_FOLDED;
	if (err == -ENAMETOOLONG)
		return MISFIT_TOO_LONG;
	if (S_ISLNK(file->mode) && is_unsupported(err))
		return MISFIT_LINK;
	if (err == -EINVAL || err == -EILSEQ || err == -ENOENT || err == -EACCES ||
	    is_unsupported(err))
		return MISFIT_NAME;
	return MISFIT_NONE;
}

int name_probe_try(struct name_probe *probe, const char *label, const struct source *file)
{
	scoped_free char *path = text_format("%s/names/%s", probe->path, label);
	struct path_at at;
	int err = walker_find(&probe->walker, path, &at);

	if (err < 0)
		return is_missing(err) || explain(err, file) ? 0 : err; /* a parent was refused */
	err = make_stand_in(file, at);
	if (err == 0 && is_shortened(probe, path))
		err = -EINVAL;
	return explain(err, file) ? (int)explain(err, file) : err;
}

static bool make_own_file(struct name_probe *probe, const char *name, struct path_at *out)
{
	scoped_free char *inside = path_join(probe->path, "");

	if (walker_find(&probe->walker, inside, out) < 0)
		return false;
	out->name = name;
	return make_empty_file(*out) == 0;
}

bool name_probe_keeps_modes(struct name_probe *probe)
{
	const mode_t unusual = 0741;
	struct stat status;
	struct path_at at;

	return make_own_file(probe, "mode", &at) &&
	       fchmodat(at.directory.raw, at.name, unusual, 0) == 0 &&
	       fstatat(at.directory.raw, at.name, &status, 0) == 0 &&
	       (status.st_mode & ALLPERMS) == unusual;
}

bool name_probe_keeps_hard_links(struct name_probe *probe)
{
	struct path_at at;

	return make_own_file(probe, "first", &at) &&
	       linkat(at.directory.raw, at.name, at.directory.raw, "second", 0) == 0;
}
