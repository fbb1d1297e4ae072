#include "supervisor/ptrace/replace_maps.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "supervisor/guest/maps.h"

/* For one replacement, during which the tracer is busy. */
enum {
	MOST_RANGES = 1 << 14,
	MOST_READS = 1 << 13, /* of page tables: 64 GiB of private mappings */
};

struct stale_map {
	struct task *thread;
	const struct vfs_stale_file *file;
	uint64_t arguments[6]; /* of mmap(2) */
};

static struct {
	struct vfs_stale_files files;
	VECTOR(struct stale_map) maps;
	size_t reads;
	size_t done;
	struct host_fd copy; /* of the file in hand */
	request_step *next;
} job;

void replace_maps_begin(void)
{
	vfs_take_stale_files(&job.files);
	job.reads = job.done = 0;
}

/* On Btrfs and overlayfs, a mapping shows another device than stat(2) does. */
static const struct vfs_stale_file *stale_file_of(const struct mapping *mapping)
{
	vector_for_each(file, &job.files) {
		if (mapping->inode == file->id.inode &&
		    (mapping->device == file->id.device ||
		     (file->path[0] && strcmp(mapping->path, file->path) == 0)))
			return file;
	}
	return NULL;
}

bool replace_maps_has_any(struct task *task)
{
	if (job.files.count == 0)
		return false;
	for_each_mapping(mapping, task) {
		if (stale_file_of(&mapping))
			return true;
	}
	return false;
}

static void add_range(struct task *thread, const struct mapping *mapping, uint64_t start,
		      uint64_t end)
{
	const char *letters = mapping->permissions;
	const uint64_t protection = (letters[0] == 'r' ? PROT_READ : 0) |
				    (letters[1] == 'w' ? PROT_WRITE : 0) |
				    (letters[2] == 'x' ? PROT_EXEC : 0);
	const uint64_t flags = MAP_FIXED | (letters[3] == 's' ? MAP_SHARED : MAP_PRIVATE);
	const struct stale_map map = {thread,
				      stale_file_of(mapping),
				      {start, end - start, protection, flags, 0,
				       mapping->offset + (start - mapping->start)}};

	if (start < end && job.maps.count < MOST_RANGES)
		vector_push(&job.maps, map);
}

/* The pages that a process has written to are its own, and stay. */
static void add_unwritten(struct task *thread, const struct mapping *mapping)
{
	uint64_t entries[PAGES_AT_ONCE];
	uint64_t start = mapping->start;

	for (uint64_t at = start, i = 0; at < mapping->end;
	     at += PAGE_BYTES, i = (i + 1) % PAGES_AT_ONCE) {
		if (i == 0 && (++job.reads > MOST_READS || pagemap_read(thread, at, entries) < 0))
			return;
		if (entries[i] >> PAGE_SWAPPED_BIT && !(entries[i] >> PAGE_OF_FILE_BIT & 1)) {
			add_range(thread, mapping, start, at);
			start = at + PAGE_BYTES;
		}
	}
	add_range(thread, mapping, start, mapping->end);
}

void replace_maps_add(struct task *thread)
{
	for_each_mapping(mapping, thread) {
		if (!stale_file_of(&mapping))
			continue;
		if (mapping.permissions[3] == 's')
			add_range(thread, &mapping, mapping.start, mapping.end);
		else
			add_unwritten(thread, &mapping);
	}
}

/* The steps follow, the last one first. They go round once for each mapping. */
static request_step open_copy;

static long close_copy(UNUSED struct request *request)
{
	const struct stale_map *map = &job.maps.items[job.done++];

	return request_inject(map->thread, SYS_close, (uint64_t[6]){map->arguments[4]}, open_copy);
}

static long map_copy(struct request *request)
{
	struct stale_map *map = &job.maps.items[job.done];

	host_fd_close(&job.copy);
	/* After a failure it is no descriptor, and both calls fail harmlessly. */
	map->arguments[4] = (uint64_t)request->result;
	return request_inject(map->thread, SYS_mmap, map->arguments, close_copy);
}

static long open_copy(struct request *request)
{
	if (job.done == job.maps.count) {
		vector_clear(&job.maps);
		vfs_release_stale_files(&job.files);
		return job.next(request);
	}

	const struct stale_map *map = &job.maps.items[job.done];

	job.copy = HOST_FD_NONE;
	vfs_open_stale_file(map->file, &job.copy);
	return request_offer(map->thread, (struct offer){job.copy, -1, true}, map_copy);
}

long replace_maps_run(struct request *request, request_step *next)
{
	job.next = next;
	return open_copy(request);
}
