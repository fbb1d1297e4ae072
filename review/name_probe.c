#include "review/name_probe.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "review/attributes.h"
#include "review/saved.h"

const char refusal_folded[] = "the file system takes this name and another for the same";

bool directory_takes_anything(struct cursor *cursor, const char *path)
{
	static const long types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
				     TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
	scoped_fd directory = HOST_FD_NONE;
	struct statfs status;
	int flags = 0;

	if (cursor_open_directory(cursor, path, &directory) < 0 ||
	    fstatfs(directory.raw, &status) < 0 || status.f_namelen < NAME_MAX)
		return false;
	ioctl(directory.raw, FS_IOC_GETFLAGS, &flags);
	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		if (status.f_type == types[i])
			return !(flags & FS_CASEFOLD_FL);
	}
	return false;
}

/* A guest's names go one level down, where they cannot meet ours. */
static int make_directory(struct rehearsal *rehearsal, const char *label)
{
	scoped_free char *path = text_format("%s%s", rehearsal->path, label);
	struct spot spot;
	int err = cursor_find(&rehearsal->cursor, path, &spot);

	return err < 0 ? err : (int)checked(mkdirat(spot.directory.raw, spot.name, S_IRWXU));
}

bool rehearsal_begin(struct rehearsal *rehearsal, const char *directory)
{
	scoped_free char *word = random_word();
	scoped_free char *name = text_format(".cordon-try-%s", word);

	rehearsal->path = path_join(directory, name);
	if (make_directory(rehearsal, "") == 0)
		return make_directory(rehearsal, "/names") == 0;
	text_replace(&rehearsal->path, NULL);
	return false;
}

void rehearsal_end(struct rehearsal *rehearsal)
{
	struct spot spot;

	if (rehearsal->path && cursor_find(&rehearsal->cursor, rehearsal->path, &spot) == 0)
		directory_remove(spot.directory, spot.name);
	cursor_reset(&rehearsal->cursor);
	text_replace(&rehearsal->path, NULL);
}

static int make_empty_file(struct spot spot)
{
	scoped_fd file = HOST_FD_NONE;

	return host_fd_open_at(spot.directory, spot.name, O_WRONLY | O_CREAT | O_EXCL, &file);
}

static int make_stand_in(struct scene *scene, const struct seen *file, struct spot spot)
{
	scoped_free char *text = NULL;

	if (S_ISDIR(file->mode))
		return (int)checked(mkdirat(spot.directory.raw, spot.name, S_IRWXU));
	if (!S_ISLNK(file->mode) || seen_read(scene, file, PATH_MAX, &text) < 0)
		return make_empty_file(spot);
	return (int)checked(symlinkat(text, spot.directory.raw, spot.name));
}

/* Windows drops dots and spaces from the end of a name, and reports no error. */
static bool is_shortened(struct rehearsal *rehearsal, const char *path)
{
	if (!strchr(". ", path[strlen(path) - 1]))
		return false;

	scoped_free char *parent = path_parent(path);
	scoped_list names = {0};

	return cursor_list(&rehearsal->cursor, parent, &names) == 0 &&
	       !text_list_has(&names, basename(path));
}

static const char *explain(int err, const struct seen *file)
{
	if (err == -EEXIST)
		return refusal_folded;
	if (err == -ENAMETOOLONG)
		return "it is too long for the file system";
	if (S_ISLNK(file->mode) && is_unsupported(err))
		return "the file system has no symbolic links";
	if (err == -EINVAL || err == -EILSEQ || err == -ENOENT || err == -EACCES ||
	    is_unsupported(err))
		return "the file system does not allow this name";
	return NULL;
}

int rehearsal_try(struct rehearsal *rehearsal, struct scene *scene, const char *label,
		  const struct seen *file, const char **refusal)
{
	scoped_free char *path = text_format("%s/names/%s", rehearsal->path, label);
	struct spot spot;
	int err = cursor_find(&rehearsal->cursor, path, &spot);

	if (err < 0)
		return is_missing(err) || explain(err, file) ? 0 : err; /* a parent was refused */
	err = make_stand_in(scene, file, spot);
	if (err == 0 && is_shortened(rehearsal, path))
		err = -EINVAL;
	if (!explain(err, file))
		return err;
	*refusal = explain(err, file);
	return 0;
}

static bool make_own_file(struct rehearsal *rehearsal, const char *name, struct spot *out)
{
	scoped_free char *inside = path_join(rehearsal->path, "");

	if (cursor_find(&rehearsal->cursor, inside, out) < 0)
		return false;
	out->name = name;
	return make_empty_file(*out) == 0;
}

bool rehearsal_keeps_modes(struct rehearsal *rehearsal)
{
	const mode_t unusual = 0741;
	struct stat status;
	struct spot spot;

	return make_own_file(rehearsal, "mode", &spot) &&
	       fchmodat(spot.directory.raw, spot.name, unusual, 0) == 0 &&
	       fstatat(spot.directory.raw, spot.name, &status, 0) == 0 &&
	       (status.st_mode & ALLPERMS) == unusual;
}

bool rehearsal_keeps_hard_links(struct rehearsal *rehearsal)
{
	struct spot spot;

	return make_own_file(rehearsal, "first", &spot) &&
	       linkat(spot.directory.raw, spot.name, spot.directory.raw, "second", 0) == 0;
}
