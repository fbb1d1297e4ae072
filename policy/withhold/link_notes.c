#include "policy/withhold/link_notes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/hash.h"
#include "base/replace.h"
#include "base/scoped.h"

enum {
	FORMAT = 1,
	FEWEST_DIRECTORIES = 1000, /* fewer are read in a few milliseconds */
	LARGEST_NOTES = 256 << 20,
	SETTLING_SECONDS = 2, /* a second change within the clock's tick would not show */
	KEPT_SECONDS = 30 * 24 * 60 * 60,
	ZFS_MAGIC = 0x2fc12fc1,
};

/* Not every file system changes a directory's ctime with its names. */
static bool keeps_ctimes(const char *top)
{
	static const uint32_t kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					 F2FS_SUPER_MAGIC, TMPFS_MAGIC,	    OVERLAYFS_SUPER_MAGIC,
					 ZFS_MAGIC};
	struct statfs status;

	if (statfs(top, &status) < 0)
		return false;
	for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
		if ((uint32_t)status.f_type == kinds[i])
			return true;
	}
	return false;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return hash_bytes(text, strlen(text), seed);
}

static struct file_id key_of(const char *path)
{
	return (struct file_id){0, hash_text(path, 0)};
}

static char *file_name(const struct link_notes *notes)
{
	return text_format("%016" PRIx64, notes->key);
}

/* The file is a note for each directory, each with its length, and then a checksum. */
static void load(struct link_notes *notes)
{
	scoped_free char *name = file_name(notes);
	scoped_free char *path = text_format("%s/%s", notes->place, name);
	scoped_fd file = HOST_FD_NONE;
	uint64_t checksum;
	const ssize_t size = host_fd_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, &file) < 0
				     ? 0
				     : host_fd_read_all(file, LARGEST_NOTES, &notes->earlier);

	if (size < (ssize_t)sizeof(checksum))
		return;
	notes->earlier_size = (size_t)size - sizeof(checksum);
	memcpy(&checksum, notes->earlier + notes->earlier_size, sizeof(checksum));

	struct wire_reader in = {
		(const uint8_t *)notes->earlier, notes->earlier_size,
		checksum != hash_bytes(notes->earlier, notes->earlier_size, notes->key)};

	while (in.left > 0 && !in.failed) {
		struct wire_reader note = {0};

		note.next = wire_get_bytes(&in, &note.left);

		void *start = (void *)note.next;

		in.failed |= !start ||
			     id_map_put(&notes->by_path, key_of(wire_get_string(&note)), start) < 0;
	}
}

void link_notes_open(struct link_notes *notes, const char *place, const char *top,
		     char *const *patterns)
{
	struct stat status;

	if (!place || stat(top, &status) < 0 || !keeps_ctimes(top))
		return;
	*notes = (struct link_notes){
		.place = place, .key = hash_text(top, FORMAT), .device = status.st_dev};
	for (; *patterns; patterns++)
		notes->key = hash_text(*patterns, notes->key);
	load(notes);
}

void link_notes_free(struct link_notes *notes)
{
	free(notes->earlier);
	id_map_free(&notes->by_path);
	wire_writer_free(&notes->next);
}

static uint64_t ctime_of(const struct stat *status)
{
	return (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
}

static void get_names(struct wire_reader *in, struct text_list *out)
{
	for (uint32_t count = wire_get_u32(in); count > 0 && !in->failed; count--)
		text_list_add(out, text_copy(wire_get_string(in)));
}

bool link_notes_recall(const struct link_notes *notes, const char *path, const struct stat *status,
		       struct directory_names *out)
{
	const char *note = id_map_get(&notes->by_path, key_of(path));

	if (!note || status->st_dev != notes->device)
		return false;

	struct wire_reader in = {(const uint8_t *)note,
				 notes->earlier_size - (size_t)(note - notes->earlier), false};

	if (!text_equal(wire_get_string(&in), path) || wire_get_u64(&in) != status->st_ino ||
	    wire_get_u64(&in) != ctime_of(status))
		return false;
	get_names(&in, &out->subdirectories);
	get_names(&in, &out->candidates);
	return !in.failed;
}

void link_notes_add(struct link_notes *notes, const char *path, const struct stat *status,
		    const struct directory_names *names, bool is_news)
{
	scoped_writer note = {0};

	if (!notes->place || status->st_dev != notes->device ||
	    time(NULL) <= status->st_ctime + SETTLING_SECONDS)
		return;
	wire_put_string(&note, path);
	wire_put_u64(&note, status->st_ino);
	wire_put_u64(&note, ctime_of(status));
	wire_put_list(&note, names->subdirectories.items);
	wire_put_list(&note, names->candidates.items);
	wire_put_bytes(&notes->next, note.data, note.size);
	notes->next.failed |= note.failed;
	notes->directories++;
	notes->has_news |= is_news;
}

static void remove_old(struct host_fd place)
{
	scoped_list names = {0};
	struct stat status;

	directory_list(place, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (fstatat(place.raw, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    status.st_mtime + KEPT_SECONDS < time(NULL))
			unlinkat(place.raw, names.items[i], 0);
	}
}

void link_notes_save(struct link_notes *notes)
{
	scoped_fd place = HOST_FD_NONE;

	if (!notes->has_news || notes->directories < FEWEST_DIRECTORIES ||
	    notes->next.size > LARGEST_NOTES)
		return;

	scoped_free char *name = file_name(notes);
	const uint64_t checksum = hash_bytes(notes->next.data, notes->next.size, notes->key);

	wire_put_raw(&notes->next, &checksum, sizeof(checksum));
	if (notes->next.failed ||
	    directory_make((struct host_fd){AT_FDCWD}, notes->place, &place) < 0)
		return;
	remove_old(place);
	file_replace(place, name, notes->next.data, notes->next.size, false);
}
