/*
 * Only directories, regular files and links are made, each under a name that was cleared first, so
 * nothing is ever written through a link. Owners and set-id bits are only noted, and extended
 * attributes are dropped.
 */
#include "image/unpack.h"

#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "image/entry_path.h"
#include "image/stream.h"

#define WHITEOUT ".wh."
#define OPAQUE ".wh..wh..opq"

enum {
	FEW_ENTRIES = 32 /* up to here, syncing each costs less than syncing the file system */
};

struct unpacker {
	struct source *source;
	struct host_fd root;
	size_t entries;
	bool has_linked_whiteouts; /* in the current layer */
	struct unpacked result;
};

static int refuse_entry(struct unpacker *unpacker, struct archive_entry *entry, const char *fault)
{
	const char *path = archive_entry_pathname(entry);

	return source_refuse(unpacker->source, "has an entry, '%.300s', that %s", path ? path : "",
			     fault);
}

static int explain(struct unpacker *unpacker, struct archive_entry *entry, int err)
{
	if (err >= 0)
		return 0;

	const bool is_full = err == -ENOSPC || err == -EDQUOT;
	scoped_free char *fault = text_format(
		"cannot be unpacked: %s; %s", strerror(-err),
		is_full ? "free space with 'cordon images --prune', or move CORDON_STATE_DIR"
			: "build the image again");

	return refuse_entry(unpacker, entry, fault);
}

static int split_path(struct unpacker *unpacker, struct archive_entry *entry, const char *path,
		      struct text_list *names)
{
	if (!path || !entry_path_split(path, names))
		return refuse_entry(unpacker, entry,
				    "leads out of the image, or is too long; do not use it");
	return 0;
}

static const char *last_name(const struct text_list *names)
{
	return names->count > 0 ? names->items[names->count - 1] : "";
}

/* Then the layers below have no directory there, and nothing to hide. */
static bool leads_nowhere(int err)
{
	return err == -ENOENT || err == -ENOTDIR || err == -ELOOP;
}

static int hide(struct host_fd parent, const char *whiteout)
{
	return text_equal(whiteout, OPAQUE) ? directory_clear(parent)
					    : directory_remove(parent, whiteout + strlen(WHITEOUT));
}

static int apply_whiteout(struct unpacker *unpacker, struct archive_entry *entry,
			  bool follows_links)
{
	scoped_list names = {0};
	scoped_fd parent = HOST_FD_NONE;
	int err = split_path(unpacker, entry, archive_entry_pathname(entry), &names);

	if (err < 0 || !text_starts(last_name(&names), WHITEOUT))
		return err;

	const char *hidden = last_name(&names) + strlen(WHITEOUT);

	if (!*hidden || text_equal(hidden, ".") || text_equal(hidden, ".."))
		return refuse_entry(unpacker, entry, "leads out of the image; do not use it");
	err = entry_path_find_directly(unpacker->root, &names, &parent);
	unpacker->has_linked_whiteouts |= err == -ELOOP;
	if (follows_links) {
		if (err != -ELOOP)
			return 0;
		err = entry_path_find(unpacker->root, &names, &parent);
		unpacker->result.has_hidden_through_link |= err == 0;
	}
	if (err == 0)
		err = hide(parent, last_name(&names));
	return leads_nowhere(err) ? 0 : explain(unpacker, entry, err);
}

static int apply_direct_whiteout(void *self, struct archive *tar UNUSED,
				 struct archive_entry *entry)
{
	return apply_whiteout(self, entry, false);
}

static int apply_linked_whiteout(void *self, struct archive *tar UNUSED,
				 struct archive_entry *entry)
{
	return apply_whiteout(self, entry, true);
}

static int make_directory(struct host_fd parent, const char *name, mode_t mode)
{
	scoped_fd directory = HOST_FD_NONE;
	int err = directory_open(parent, name, &directory);

	if (err < 0)
		err = directory_remove(parent, name);
	if (err == 0 && !host_fd_valid(directory))
		err = directory_make(parent, name, &directory);
	return err < 0 ? err : (int)checked(fchmod(directory.raw, mode | S_IRWXU));
}

static int copy_content(struct archive *tar, struct host_fd file)
{
	char block[64 << 10];

	for (;;) {
		const ssize_t got = archive_read_data(tar, block, sizeof(block));

		if (got <= 0)
			return got < 0 ? -EBADMSG : 0;

		int err = host_fd_write_all(file, block, (size_t)got);

		if (err < 0)
			return err;
	}
}

static int make_file(struct unpacker *unpacker, struct archive *tar, struct archive_entry *entry,
		     struct host_fd parent, const char *name)
{
	const struct timespec stamp = owners_time_of(&unpacker->result.owners, entry);
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open_at(parent, name, O_WRONLY | O_CREAT | O_EXCL, &file);

	if (err == 0)
		err = copy_content(tar, file);
	if (err < 0)
		return err;
	if (fchmod(file.raw, (archive_entry_perm(entry) & ACCESSPERMS) | S_IRUSR) < 0 ||
	    futimens(file.raw, (struct timespec[]){stamp, stamp}) < 0)
		return last_error();
	return unpacker->entries <= FEW_ENTRIES ? (int)checked(fsync(file.raw)) : 0;
}

static int make_link(struct unpacker *unpacker, struct archive_entry *entry, struct host_fd parent,
		     const char *name)
{
	const struct timespec stamp = owners_time_of(&unpacker->result.owners, entry);

	if (symlinkat(archive_entry_symlink(entry) ?: "", parent.raw, name) < 0)
		return last_error();
	return (int)checked(utimensat(parent.raw, name, (struct timespec[]){stamp, stamp},
				      AT_SYMLINK_NOFOLLOW));
}

static int make_hard_link(struct unpacker *unpacker, struct archive_entry *entry,
			  struct host_fd parent, const char *name)
{
	scoped_list names = {0};
	scoped_fd directory = HOST_FD_NONE;
	int err = split_path(unpacker, entry, archive_entry_hardlink(entry), &names);

	if (err == 0)
		err = names.count > 0 ? entry_path_find(unpacker->root, &names, &directory)
				      : -EISDIR;
	return err < 0 ? err
		       : (int)checked(
				 linkat(directory.raw, last_name(&names), parent.raw, name, 0));
}

static int make_entry(struct unpacker *unpacker, struct archive *tar, struct archive_entry *entry,
		      struct host_fd parent, const char *name)
{
	const mode_t type = archive_entry_filetype(entry);

	if (type == AE_IFDIR) {
		owners_note_directory(&unpacker->result.owners, entry);
		return make_directory(parent, name,
				      archive_entry_perm(entry) & (ACCESSPERMS | S_ISVTX));
	}
	/* A system that has run keeps devices in the chroots of its services. */
	if ((type == AE_IFCHR || type == AE_IFBLK) && !unpacker->source->is_root)
		return refuse_entry(unpacker, entry,
				    "is a device outside /dev; remove it from the image");

	int err = directory_remove(parent, name);

	if (err < 0)
		return err;
	if (archive_entry_hardlink(entry))
		return make_hard_link(unpacker, entry, parent, name);
	if (type == AE_IFLNK)
		return make_link(unpacker, entry, parent, name);
	return type == AE_IFREG ? make_file(unpacker, tar, entry, parent, name) : 0;
}

static int count_entry(struct unpacker *unpacker, struct archive_entry *entry)
{
	const uint64_t size = (uint64_t)archive_entry_size(entry);

	if (++unpacker->entries > IMAGE_MOST_ENTRIES ||
	    size > IMAGE_MOST_BYTES - unpacker->result.bytes)
		return refuse_entry(
			unpacker, entry,
			"takes it past 16 GiB or a million files; make a smaller image");
	unpacker->result.bytes += size;
	return 0;
}

static int apply_entry(void *self, struct archive *tar, struct archive_entry *entry)
{
	struct unpacker *unpacker = self;
	scoped_list names = {0};
	scoped_fd parent = HOST_FD_NONE;
	int err = count_entry(unpacker, entry);

	if (err == 0)
		err = split_path(unpacker, entry, archive_entry_pathname(entry), &names);
	/* The sandbox has its own /dev. */
	if (err < 0 || names.count == 0 || text_equal(names.items[0], "dev") ||
	    (!unpacker->source->is_root && text_starts(last_name(&names), WHITEOUT)))
		return err;
	err = entry_path_make(unpacker->root, &names, &unpacker->entries, &parent);
	if (err == 0)
		err = make_entry(unpacker, tar, entry, parent, last_name(&names));
	return explain(unpacker, entry, err);
}

/* If the entry takes the place of a link, this does so now, as far as paths can tell. */
static int replace_link(void *self, struct archive *tar, struct archive_entry *entry)
{
	struct unpacker *unpacker = self;
	const mode_t type = archive_entry_filetype(entry);
	scoped_list names = {0};
	scoped_fd parent = HOST_FD_NONE;
	struct stat status;
	int err = split_path(unpacker, entry, archive_entry_pathname(entry), &names);

	if (err < 0 || names.count == 0)
		return err;
	err = entry_path_find(unpacker->root, &names, &parent);
	if (err == 0)
		err = (int)checked(
			fstatat(parent.raw, last_name(&names), &status, AT_SYMLINK_NOFOLLOW));
	if (err == 0 && S_ISLNK(status.st_mode))
		err = type == AE_IFDIR || type == AE_IFLNK
			      ? make_entry(unpacker, tar, entry, parent, last_name(&names))
			      : directory_remove(parent, last_name(&names));
	return leads_nowhere(err) ? 0 : explain(unpacker, entry, err);
}

/*
 * Whiteouts hide only what lower layers have, wherever they stand in their own, so they come first.
 * One below a link waits until the layer's changes to links are known: if `lib` was a link and
 * becomes an opaque directory, the directory that the link led to must keep its files.
 */
static int apply_whiteouts(struct unpacker *unpacker, const struct layer_link *layer)
{
	unpacker->has_linked_whiteouts = false;

	int err = stream_visit(unpacker->source, layer, apply_direct_whiteout, unpacker);

	if (err < 0 || !unpacker->has_linked_whiteouts)
		return err;
	err = stream_visit(unpacker->source, layer, replace_link, unpacker);
	return err < 0 ? err
		       : stream_visit(unpacker->source, layer, apply_linked_whiteout, unpacker);
}

int unpack_layers(struct source *source, const struct manifest *manifest, struct host_fd root,
		  struct unpacked *out)
{
	struct unpacker unpacker = {.source = source, .root = root};
	int err = 0;

	for (size_t i = 0; i < manifest->layer_count && err == 0; i++) {
		if (i > 0)
			err = apply_whiteouts(&unpacker, &manifest->layers[i]);
		if (err == 0)
			err = stream_visit(source, &manifest->layers[i], apply_entry, &unpacker);
	}
	*out = unpacker.result;
	if (err == 0)
		err = owners_date_directories(&out->owners, root);
	if (err == 0 && unpacker.entries > FEW_ENTRIES)
		err = (int)checked(syncfs(root.raw));
	return err;
}
