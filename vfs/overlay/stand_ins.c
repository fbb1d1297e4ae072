#include "vfs/overlay/stand_ins.h"

#include "vfs/tree/lookup_cache.h"
#include "vfs/tree/tags.h"

/*
 * The stand-ins are tried in turn. When a whole round finds under a quarter of them free, half as
 * many again may be made, which keeps the cost of an open constant however many are held.
 */
struct handles {
	pthread_mutex_t lock;
	struct wire_writer list; /* of struct handle * */
	size_t next;
	size_t found_this_round;
	size_t may_add;
};

static size_t count_of(const struct handles *handles)
{
	return handles->list.size / sizeof(struct handle *);
}

static struct handle *handle_at(const struct handles *handles, size_t index)
{
	return ((struct handle **)handles->list.data)[index];
}

int handles_create(struct vfs *vfs)
{
	vfs->handles = calloc(1, sizeof(*vfs->handles));
	if (!vfs->handles)
		return -ENOMEM;
	pthread_mutex_init(&vfs->handles->lock, NULL);
	return 0;
}

void handles_remove_all(struct vfs *vfs)
{
	for (size_t i = 0; i < count_of(vfs->handles); i++)
		scratch_remove(vfs->scratch, handle_at(vfs->handles, i)->name);
}

void handles_destroy(struct vfs *vfs)
{
	if (!vfs->handles)
		return;
	for (size_t i = 0; i < count_of(vfs->handles); i++) {
		vfs_free(vfs, handle_at(vfs->handles, i)->listing);
		vfs_free(vfs, handle_at(vfs->handles, i));
	}
	wire_writer_free(&vfs->handles->list);
	free(vfs->handles);
}

static int enrol(struct vfs *vfs, struct handle *handle)
{
	struct statx status;
	int err = scratch_stat(vfs->scratch, handle->name, &status);

	if (err < 0)
		return err;

	handle->id = file_id_of(&status);

	scoped_lock(&vfs->identities_lock);
	return id_map_put(&vfs->stand_ins, handle->id, handle);
}

static int add_stand_in(struct vfs *vfs, struct handle **out)
{
	struct handles *handles = vfs->handles;
	struct handle *handle = vfs_allocate(vfs, sizeof(*handle));
	struct handle **slot =
		handle ? wire_reserve(&handles->list, sizeof(struct handle *)) : NULL;
	int err = slot ? 0 : -ENOMEM;

	if (err == 0) {
		pthread_mutex_init(&handle->lock, NULL);
		handle->name = (struct scratch_name){SCRATCH_STAND_IN, ++vfs->last_id};
		err = scratch_create_unopened(vfs->scratch, handle->name);
	}
	if (err == 0)
		err = enrol(vfs, handle);
	if (err < 0) {
		handles->list.size -= slot ? sizeof(struct handle *) : 0;
		vfs_free(vfs, handle);
		return err;
	}
	*out = *slot = handle;
	return 0;
}

static int next_candidate(struct vfs *vfs, struct handle **out)
{
	struct handles *handles = vfs->handles;
	size_t count = count_of(handles);

	if (handles->next == count && handles->may_add == 0) {
		if (handles->found_this_round * 4 <= count)
			handles->may_add = count / 2 + 1;
		handles->next = 0;
		handles->found_this_round = 0;
	}
	if (handles->may_add > 0 && count < HANDLE_LIMIT) {
		handles->may_add--;
		return add_stand_in(vfs, out);
	}
	handles->may_add = 0;
	*out = handle_at(handles, handles->next++);
	return 0;
}

static int claim(struct vfs *vfs, int flags, struct handle **handle, struct scratch_file *out)
{
	struct handles *handles = vfs->handles;

	scoped_lock(&handles->lock);
	for (size_t tries = 2 * count_of(handles) + 1; tries > 0; tries--) {
		scoped_scratch_file file = {HOST_FD_NONE};
		int err = next_candidate(vfs, handle);

		if (err == 0)
			err = scratch_open(vfs->scratch, (*handle)->name, flags & O_NONBLOCK,
					   &file);
		if (err < 0)
			return err;
		if (tag_is_held(file, 0))
			continue;
		handles->found_this_round++;
		err = tag_add(file, O_RDONLY);
		if (err == 0)
			out->fd = host_fd_move(&file.fd);
		return err;
	}
	return -ENFILE;
}

void handle_seek(struct vfs *vfs, struct handle *handle, uint32_t position, bool at_end)
{
	vfs_free(vfs, handle->listing);
	handle->listing = NULL;
	handle->position = position;
	handle->at_end = at_end;

	scoped_lock(&vfs->identities_lock);
	answers_note_stand_in(vfs, handle->id, handle->node, at_end);
}

int handle_open(struct vfs *vfs, struct node *node, int flags, struct host_fd *out)
{
	struct scratch_file file;
	struct handle *handle;
	int err = claim(vfs, flags, &handle, &file);

	if (err < 0)
		return err;

	scoped_lock(&handle->lock);
	node_unpin(atomic_exchange(&handle->node, node_pin(node)));
	handle->path_only = flags & O_PATH;
	handle_seek(vfs, handle, 0, false);
	*out = file.fd;
	return 0;
}

void handle_identify(struct vfs *vfs, struct descriptor *descriptor)
{
	scoped_lock(&vfs->identities_lock);

	struct handle *handle = id_map_get(&vfs->stand_ins, file_id_of(&descriptor->real));

	descriptor->handle = handle;
	descriptor->node = handle ? handle->node : NULL;
	descriptor->path_only = handle && handle->path_only;
	if (handle)
		answers_note_stand_in(vfs, handle->id, descriptor->node, handle->at_end);
}
