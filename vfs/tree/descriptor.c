#include "vfs/tree/descriptor.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "vfs/overlay/stand_ins.h"
#include "vfs/tree/lookup_cache.h"

int identity_add(struct vfs *vfs, struct file_id id, struct node *node)
{
	scoped_lock(&vfs->identities_lock);
	answers_note_file(vfs, id, node);
	return id_map_put(&vfs->files, id, node);
}

void identity_remove(struct vfs *vfs, struct file_id id)
{
	scoped_lock(&vfs->identities_lock);
	id_map_remove(&vfs->files, id);
}

struct node *identity_node(struct vfs *vfs, struct file_id id)
{
	scoped_lock(&vfs->identities_lock);
	return id_map_get(&vfs->files, id);
}

struct node *identity_of_backing(struct vfs *vfs, uint64_t number)
{
	struct statx status;

	return scratch_stat(vfs->scratch, scratch_content(number), &status) < 0
		       ? NULL
		       : identity_node(vfs, file_id_of(&status));
}

int descriptor_identify(struct vfs *vfs, pid_t tid, int number, struct descriptor *out)
{
	if (number < 0)
		return -EBADF;

	int err = vfs->guests.stat_descriptor(vfs->guests.self, tid, number, &out->real);

	if (err < 0)
		return err == -ENOENT ? -EBADF : err;
	out->tid = tid;
	out->number = number;
	out->handle = NULL;
	out->path_only = false;
	if (S_ISDIR(out->real.stx_mode)) {
		handle_identify(vfs, out);
		return 0;
	}
	out->node = identity_node(vfs, file_id_of(&out->real));
	if (out->node && out->node->type != (out->real.stx_mode & S_IFMT))
		out->node = NULL;
	return 0;
}

struct file_id descriptor_file(const struct descriptor *descriptor)
{
	struct node *node = descriptor->node;

	return node ? (struct file_id){node->device, node->inode} : file_id_of(&descriptor->real);
}

static int open_numbered(struct vfs *vfs, const struct descriptor *descriptor, const char *dir,
			 int flags, struct host_fd *out)
{
	char name[32];

	snprintf(name, sizeof(name), "%s/%d", dir, descriptor->number);

	int err = vfs->guests.open_proc(vfs->guests.self, descriptor->tid, name, flags, out);

	return err == -ENOENT ? -EBADF : err;
}

int descriptor_pin(struct vfs *vfs, const struct descriptor *descriptor, struct host_pin *out)
{
	return open_numbered(vfs, descriptor, "fd", O_PATH, &out->fd);
}

static unsigned long long field(const char *text, const char *label, int base)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, base) : 0;
}

/* A lock's line ends with its first and last byte, which for a tag are one. */
static uint64_t tag_in(const char *text)
{
	const char *line = strstr(text, "OFDLCK");
	const char *last = line ? memrchr(line, ' ', strcspn(line, "\n")) : NULL;

	return last ? strtoull(last, NULL, 10) : 0;
}

int descriptor_describe(struct vfs *vfs, const struct descriptor *descriptor,
			struct description *out)
{
	scoped_fd fd = HOST_FD_NONE;
	scoped_free char *text = NULL;
	int err = open_numbered(vfs, descriptor, "fdinfo", O_RDONLY, &fd);

	if (err < 0)
		return err;

	ssize_t length = host_fd_read_all(fd, 1 << 16, &text);

	if (length < 0)
		return length == -ENOENT ? -EBADF : (int)length;
	out->position = (off_t)field(text, "pos:", 10);
	out->flags = (int)field(text, "flags:", 8);
	out->tag = tag_in(text);
	return 0;
}

int vfs_descriptor_flags(const struct vfs_caller *caller, int fd)
{
	const struct descriptor descriptor = {.tid = caller->tid, .number = fd};
	struct description description;
	int err = descriptor_describe(caller->vfs, &descriptor, &description);

	return err < 0 ? err : description.flags;
}

struct numbering {
	int (*visit)(void *self, int number);
	void *self;
};

static int visit_number(void *self, const struct dir_name *found)
{
	const struct numbering *numbering = self;

	return numbering->visit(numbering->self, parse_index(found->name));
}

int descriptor_each(struct vfs *vfs, pid_t tid, int (*visit)(void *self, int number), void *self)
{
	struct numbering numbering = {visit, self};
	scoped_pin dir = {HOST_FD_NONE};
	int err = vfs->guests.open_proc(vfs->guests.self, tid, "fd", O_PATH, &dir.fd);

	return err < 0 ? err : readdir_each(dir.fd, visit_number, &numbering);
}
