#include "image/owners.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "image/entry_path.h"
#include "state/image_stamp.h"

enum {
	MOST_DIRECTORY_BYTES = 256 << 20
};

static uint32_t checked_id(int64_t id)
{
	return id > 0 && id < UINT32_MAX ? (uint32_t)id : 0;
}

static size_t index_of(struct owners *owners, struct image_owner owner)
{
	for (size_t i = 0; i < owners->table.count; i++)
		if (memcmp(&owners->table.items[i], &owner, sizeof(owner)) == 0)
			return i;
	if (owners->table.count == IMAGE_MOST_OWNERS || !vector_push(&owners->table, owner))
		return 0;
	return owners->table.count - 1;
}

struct timespec owners_time_of(struct owners *owners, struct archive_entry *entry)
{
	const struct image_owner owner = {checked_id(archive_entry_uid(entry)),
					  checked_id(archive_entry_gid(entry)),
					  archive_entry_perm(entry) & (S_ISUID | S_ISGID)};

	if (owners->table.count == 0)
		vector_push(&owners->table, (struct image_owner){0});
	return (struct timespec){archive_entry_mtime(entry),
				 (long)index_of(owners, owner) * IMAGE_OWNER_STEP};
}

void owners_note_directory(struct owners *owners, struct archive_entry *entry)
{
	const struct timespec time = owners_time_of(owners, entry);

	if (owners->directories.size > MOST_DIRECTORY_BYTES)
		return;
	wire_put_raw(&owners->directories, &time, sizeof(time));
	wire_put_string(&owners->directories, archive_entry_pathname(entry));
}

/* A later layer may have removed it, or put something else in its place. */
static void date_directory(struct host_fd root, const char *path, struct timespec time)
{
	scoped_list names = {0};
	scoped_fd parent = HOST_FD_NONE;
	scoped_fd directory = HOST_FD_NONE;

	if (entry_path_split(path, &names) && entry_path_find(root, &names, &parent) == 0 &&
	    directory_open(parent, names.items[names.count - 1], &directory) == 0)
		futimens(directory.raw, (struct timespec[]){time, time});
}

int owners_date_directories(const struct owners *owners, struct host_fd root)
{
	struct wire_reader in = {owners->directories.data, owners->directories.size, false};

	if (owners->directories.failed || owners->table.failed)
		return -ENOMEM;
	while (in.left > 0) {
		struct timespec time;

		memcpy(&time, wire_get_raw(&in, sizeof(time)), sizeof(time));
		date_directory(root, wire_get_string(&in), time);
	}
	return 0;
}

int owners_save(const struct owners *owners, struct host_fd image)
{
	scoped_fd file = HOST_FD_NONE;
	int err = host_fd_open_at(image, IMAGE_OWNERS, O_WRONLY | O_CREAT | O_EXCL, &file);

	if (err == 0)
		err = host_fd_write_all(file, owners->table.items,
					owners->table.count * sizeof(*owners->table.items));
	return err < 0 ? err : (int)checked(fsync(file.raw));
}

void owners_free(struct owners *owners)
{
	vector_clear(&owners->table);
	wire_writer_free(&owners->directories);
}
