#include "vfs/tree/descriptor.h"

#include <stdio.h>

#include "base/proc_stat.h"
#include "vfs/tree/lookup_cache.h"

static struct {
	struct lock lock;
	struct id_map files;	 /* the inode behind a descriptor -> node */
	struct id_map stand_ins; /* the inode behind a descriptor -> stand-in */
} identities = {.lock = LOCK_INIT(LOCK_IDENTITIES)};

void identities_retain(bool (*keep)(void *node))
{
	id_map_retain(&identities.files, keep);
}

int identity_add(struct file_id id, struct node *node)
{
	scoped_lock(&identities.lock);
	cache_note_file(id, node);
	return id_map_put(&identities.files, id, node);
}

void identity_remove(struct file_id id)
{
	scoped_lock(&identities.lock);
	id_map_remove(&identities.files, id);
}

struct node *identity_node(struct file_id id)
{
	scoped_lock(&identities.lock);
	return id_map_get(&identities.files, id);
}

struct node *identity_of_backing(const char *file_name)
{
	const struct scratch_name name = scratch_name_parse(file_name);
	struct statx status;

	if (name.kind != SCRATCH_CONTENT || scratch_stat(vfs.scratch, name, &status) < 0)
		return NULL;
	return identity_node(file_id_of(&status));
}

int identity_add_stand_in(struct stand_in *stand_in)
{
	scoped_lock(&identities.lock);
	return id_map_put(&identities.stand_ins, stand_in->id, stand_in);
}

void identity_update_stand_in(struct stand_in *stand_in)
{
	scoped_lock(&identities.lock);
	cache_note_stand_in(stand_in->id, stand_in->node, stand_in->progress);
}

static void identify_stand_in(struct descriptor *descriptor)
{
	scoped_lock(&identities.lock);

	struct stand_in *stand_in =
		id_map_get(&identities.stand_ins, file_id_of(&descriptor->real));

	descriptor->stand_in = stand_in;
	descriptor->node = stand_in ? stand_in->node : NULL;
	descriptor->path_only = stand_in && stand_in->path_only;
	if (stand_in)
		cache_note_stand_in(stand_in->id, descriptor->node, stand_in->progress);
}

int descriptor_identify(pid_t tid, int number, struct descriptor *out)
{
	if (number < 0)
		return -EBADF;

	int err = vfs.guests.stat_descriptor(tid, number, &out->real);

	if (err < 0)
		return err == -ENOENT ? -EBADF : err;
	out->tid = tid;
	out->number = number;
	out->stand_in = NULL;
	out->path_only = false;
	if (S_ISDIR(out->real.stx_mode)) {
		identify_stand_in(out);
		return 0;
	}
	out->node = identity_node(file_id_of(&out->real));
	if (out->node && out->node->type != (out->real.stx_mode & S_IFMT))
		out->node = NULL;
	return 0;
}

struct file_id descriptor_file(const struct descriptor *descriptor)
{
	return descriptor->node ? node_file_id(descriptor->node) : file_id_of(&descriptor->real);
}

static int open_numbered(pid_t tid, const char *dir, int number, int flags, struct host_fd *out)
{
	char name[32];

	snprintf(name, sizeof(name), "%s/%d", dir, number);

	int err = vfs.guests.open_proc(tid, name, flags, out);

	return err == -ENOENT ? -EBADF : err;
}

int descriptor_pin(const struct descriptor *descriptor, struct host_pin *out)
{
	return open_numbered(descriptor->tid, "fd", descriptor->number, O_PATH, &out->fd);
}

int descriptor_pin_same(const struct descriptor *descriptor, struct host_pin *out)
{
	scoped_pin pin = {HOST_FD_NONE};
	struct statx status;
	int err = descriptor_pin(descriptor, &pin);

	if (err == 0)
		err = stat_descriptor(pin.fd, &status);
	if (err == 0 && !same_file(file_id_of(&status), file_id_of(&descriptor->real)))
		return -EBADF;
	if (err == 0)
		out->fd = host_fd_move(&pin.fd);
	return err;
}

/* A lock's line ends with its first and last byte, which for a tag are one. */
static uint64_t tag_in(const char *text)
{
	const char *line = strstr(text, "OFDLCK");
	const char *last = line ? memrchr(line, ' ', strcspn(line, "\n")) : NULL;

	return last ? strtoull(last, NULL, 10) : 0;
}

int descriptor_describe(pid_t tid, int number, struct description *out)
{
	scoped_fd fd = HOST_FD_NONE;
	scoped_free char *text = NULL;
	int err = open_numbered(tid, "fdinfo", number, O_RDONLY, &fd);

	if (err < 0)
		return err;

	ssize_t length = host_fd_read_all(fd, 1 << 16, &text);

	if (length < 0)
		return length == -ENOENT ? -EBADF : (int)length;
	out->position = (off_t)proc_labelled_number(text, "pos:", 10);
	out->flags = (int)proc_labelled_number(text, "flags:", 8);
	out->tag = tag_in(text);
	return 0;
}

int vfs_descriptor_flags(const struct vfs_caller *caller, int fd)
{
	struct description description;
	int err = descriptor_describe(caller->tid, fd, &description);

	return err < 0 ? err : description.flags;
}

static int add_number(void *self, const struct dir_name *found)
{
	return vector_push((struct fd_numbers *)self, parse_index(found->name)) ? 0 : -ENOMEM;
}

int descriptor_list(pid_t tid, struct fd_numbers *out)
{
	scoped_fd dir = HOST_FD_NONE;
	int err = vfs.guests.open_proc(tid, "fd", O_PATH, &dir);

	return err < 0 ? err : readdir_each(dir, add_number, out);
}
