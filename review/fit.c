#include "review/fit.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/vfs.h>

#include "base/path.h"
#include "review/checkout.h"
#include "review/content.h"
#include "review/writer_client.h"

/* The check of what arrives in one of the host's directories, and in new ones below it. */
struct fitting {
	struct review *review;
	const struct delta *directory;
	bool keeps_modes;
	bool has_hard_links;
	bool has_special_mode; /* a file is made private or executable */
};

bool directory_takes_anything(struct walker *walker, const char *path)
{
	static const long types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
				     TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
	scoped_fd directory = HOST_FD_NONE;
	struct statfs status;
	int flags = 0;

	if (walker_open_directory(walker, path, &directory) < 0 ||
	    fstatfs(directory.raw, &status) < 0 || status.f_namelen < NAME_MAX)
		return false;
	ioctl(directory.raw, FS_IOC_GETFLAGS, &flags);
	for (size_t i = 0; i < ARRAY_LENGTH(types); i++) {
		if (status.f_type == types[i])
			return !(flags & FS_CASEFOLD_FL);
	}
	return false;
}

static bool arrives(const struct delta *delta)
{
	return delta->fate == FATE_APPLY && delta->guest.mode;
}

static bool brings_anything(const struct review *review, const struct delta *directory)
{
	for (size_t i = directory->index + 1; i < directory->end; i = review->deltas[i]->end) {
		if (arrives(review->deltas[i]))
			return true;
	}
	return false;
}

/* The host's file under the name's other spelling must go first. */
static bool meets_namesake(const struct review *review, const struct delta *delta)
{
	const struct delta *namesake = delta->namesake ? delta_find(review, delta->namesake) : NULL;

	return delta->namesake &&
	       !(namesake && namesake->fate == FATE_APPLY && !namesake->guest.mode);
}

static bool changes_only_mode(struct review *review, const struct delta *delta)
{
	const struct merged_file host = delta_host_side(delta);

	return S_ISREG(host.mode) && carried_mode(host.mode) != carried_mode(delta->guest.mode) &&
	       content_equal(&review->merged, &host, &delta->guest);
}

static int check_delta(struct fitting *fitting, struct delta *delta)
{
	struct review *review = fitting->review;
	const struct layer_node *node = delta->guest.node;
	const mode_t mode = delta->guest.mode;
	const char *refusal = NULL;
	int err = 0;

	if (meets_namesake(review, delta))
		refusal = refusal_folded;
	else if (!fitting->keeps_modes && changes_only_mode(review, delta))
		refusal = "only its permissions differ, and the file system keeps none";
	else if ((delta->host.mode ^ delta->guest.mode) & S_IFMT)
		err = writer_probe_try(review, path_relative(delta->path, fitting->directory->path),
				       &delta->guest, &refusal);
	fitting->has_hard_links |= node && !node->is_directory && node->names > 1;
	fitting->has_special_mode |= S_ISREG(mode) && mode != delta->host.mode &&
				     ((mode & S_IXUSR) || !(mode & S_IROTH));
	delta->misfit = refusal;
	return err < 0 ? review_fail(review, err, "write", delta->path) : 0;
}

static void add_note(struct text_list *notes, const char *note)
{
	text_list_add_once(notes, note);
}

static int check_directory(struct fitting *fitting, struct text_list *notes)
{
	struct review *review = fitting->review;
	int err = 0;

	for (size_t i = fitting->directory->index + 1; i < fitting->directory->end && err == 0;) {
		struct delta *delta = review->deltas[i];

		if (arrives(delta))
			err = check_delta(fitting, delta);
		i = S_ISDIR(delta->host.mode) || delta->misfit ? delta->end : i + 1;
	}
	if (fitting->has_special_mode && !fitting->keeps_modes)
		add_note(notes,
			 "the project's file system keeps no permissions, so files get its own");
	if (fitting->has_hard_links && !writer_probe_keeps_hard_links(review))
		add_note(notes,
			 "the project's file system has no hard links, so each name is a copy");
	return err;
}

static int check_if_needed(struct review *review, const struct delta *directory,
			   struct text_list *notes)
{
	if (!S_ISDIR(directory->host.mode) || !brings_anything(review, directory) ||
	    directory_takes_anything(&review->merged.walker, directory->path))
		return 0;

	struct fitting fitting = {.review = review, .directory = directory};
	int err = writer_probe_begin(review, directory->path, &fitting.keeps_modes);

	if (err <= 0)
		return err; /* if nothing can be made there, the real attempt will say so */
	err = check_directory(&fitting, notes);
	writer_probe_end(review);
	return err;
}

int fit_check(struct review *review, struct text_list *notes)
{
	int err = 0;

	for (size_t i = 0; i < review->count && err == 0; i++)
		err = check_if_needed(review, review->deltas[i], notes);
	return err;
}
