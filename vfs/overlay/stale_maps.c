#include "vfs/overlay/stale_maps.h"

#include <stdio.h>

#include "vfs/api/stale_fds.h"
#include "vfs/lower/origin.h"
#include "vfs/overlay/content.h"

#define MOST_TEXT_BYTES (1 << 20)

static struct lock lock = LOCK_INIT(LOCK_STALE_FILES);
static struct vfs_stale_files awaited;

/* The file that guests were given before the copy: a frozen one, or the host's. */
static struct file_id former_file(const struct node *node)
{
	const uint64_t frozen = node->overlay.frozen_backing;
	struct statx status;

	return frozen && scratch_stat(vfs.scratch, scratch_content(frozen), &status) == 0
		       ? file_id_of(&status)
		       : node_file_id(node);
}

bool stale_maps_exist(pid_t pid, const struct node *node)
{
	scoped_fd file = HOST_FD_NONE;
	scoped_free char *text = NULL;
	char word[sizeof(struct decimal) + 2];

	if (vfs.guests.open_proc(pid, "maps", O_RDONLY, &file) < 0)
		return false;
	snprintf(word, sizeof(word), " %s ", decimal(former_file(node).inode).text);
	return host_fd_read_all(file, MOST_TEXT_BYTES, &text) < 0 || strstr(text, word);
}

void stale_maps_add(struct node *node)
{
	struct vfs_stale_file file = {.id = former_file(node)};
	const uint64_t frozen = node->overlay.frozen_backing;
	const struct entry *origin = node->origin;
	scoped_scratch_file content = {HOST_FD_NONE};
	scoped_pin pin = {HOST_FD_NONE};

	if (!(origin || frozen) || !vfs.guests.replaces_descriptors ||
	    !(node->use.spoiled || state_has_own_content(node_state(node))))
		return;
	if ((frozen ? scratch_peek(vfs.scratch, frozen, &content) : origin_pin(origin, &pin)) < 0 ||
	    host_name_of(frozen ? content.fd : pin.fd, file.path) < 0)
		file.path[0] = '\0';
	file.node = node_pin(node);

	scoped_lock(&lock);
	if (!vector_push(&awaited, file))
		node_unpin(node);
}

void vfs_take_stale_files(struct vfs_stale_files *out)
{
	scoped_lock(&lock);
	*out = awaited;
	awaited = (struct vfs_stale_files){0};
}

void vfs_release_stale_files(struct vfs_stale_files *files)
{
	vector_for_each(file, files)
		node_unpin(file->node);
	vector_clear(files);
}

static int open_empty(struct host_fd *out)
{
	scoped_fd empty = HOST_FD_NONE;
	const int err = host_fd_sealed("spoiled", 0, "", 0, &empty);

	return err < 0 ? err : reopen_descriptor(empty, O_RDONLY, out);
}

/* SIGBUS is better than a mix of two versions. */
int vfs_open_stale_file(const struct vfs_stale_file *file, struct host_fd *out)
{
	scoped_session();
	return file->node->use.spoiled ? open_empty(out) : open_content(file->node, O_RDONLY, out);
}
