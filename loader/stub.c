#include "loader/stub.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/loader.h"
#include "loader/batches.h"
#include "loader/listings.h"
#include "loader/walk.h"
#include "protocol/loader.h"

enum {
	BLOCK_BYTES = 4096
};

/* The epoch in which a call began to read. */
struct reading {
	const struct lookup_cache *cache;
	uint64_t epoch;
};

struct named {
	int dir;
	const char *path;
	unsigned flags;
};

volatile bool stub_is_off;
static const struct lookup_cache *mapping;

bool stub_start(void)
{
	long fd =
		mapping || stub_is_off ? -1 : kernel_call(SYS_prctl, CACHE_REQUEST, 0, 0, 0, 0, 0);

	if (fd < 0)
		return mapping != NULL;

	long address = kernel_call(SYS_mmap, 0, CACHE_BYTES, PROT_READ, MAP_SHARED, fd, 0);

	kernel_call(SYS_close, fd, 0, 0, 0, 0, 0);
	if (address > 0)
		mapping = (const struct lookup_cache *)address;
	return address > 0;
}

static bool still_holds(struct reading reading)
{
	atomic_thread_fence(memory_order_acquire);
	return reading.epoch % 2 == 0 && reading.cache->epoch == reading.epoch;
}

static long reply(struct reading reading, long result)
{
	return still_holds(reading) ? result : STUB_NO_ANSWER;
}

static long reply_with(struct reading reading, uint64_t to, const void *from, size_t size)
{
	return to && still_holds(reading) && guarded_copy((void *)to, from, size) ? 0
										  : STUB_NO_ANSWER;
}

static long reply_not_found(struct reading reading, cache_ref ref)
{
	return reply(reading, ref == CACHE_MISSING ? -ENOENT : STUB_NO_ANSWER);
}

static cache_ref find(struct reading reading, struct named name)
{
	return walk_path(reading.cache, name.dir, name.path, !(name.flags & AT_SYMLINK_NOFOLLOW));
}

static struct timespec timespec_of(struct cache_time time)
{
	return (struct timespec){time.seconds, time.nanoseconds};
}

static void fill_stat(const struct cache_status *from, struct stat *out)
{
	*out = (struct stat){
		.st_dev = from->device,
		.st_ino = from->inode,
		.st_nlink = from->links,
		.st_mode = from->mode,
		.st_uid = from->uid,
		.st_gid = from->gid,
		.st_size = (off_t)from->size,
		.st_blksize = BLOCK_BYTES,
		.st_blocks = (blkcnt_t)from->blocks,
		.st_atim = timespec_of(from->atime),
		.st_mtim = timespec_of(from->mtime),
		.st_ctim = timespec_of(from->ctime),
	};
}

static struct statx_timestamp stamp_of(struct cache_time time)
{
	return (struct statx_timestamp){.tv_sec = time.seconds,
					.tv_nsec = (uint32_t)time.nanoseconds};
}

/* The last two are major(3) and minor(3), which a program with no C library cannot call. */
static void fill_statx(const struct cache_status *from, struct statx *out)
{
	*out = (struct statx){
		.stx_mask =
			STATX_BASIC_STATS | STATX_MNT_ID | (from->birth.seconds ? STATX_BTIME : 0),
		.stx_mnt_id = from->mount_id,
		.stx_attributes = from->is_mount_root ? STATX_ATTR_MOUNT_ROOT : 0,
		.stx_attributes_mask = STATX_ATTR_MOUNT_ROOT,
		.stx_blksize = BLOCK_BYTES,
		.stx_nlink = from->links,
		.stx_uid = from->uid,
		.stx_gid = from->gid,
		.stx_mode = (uint16_t)from->mode,
		.stx_ino = from->inode,
		.stx_size = from->size,
		.stx_blocks = from->blocks,
		.stx_atime = stamp_of(from->atime),
		.stx_btime = stamp_of(from->birth),
		.stx_ctime = stamp_of(from->ctime),
		.stx_mtime = stamp_of(from->mtime),
		.stx_dev_major = (from->device >> 8 & 0xfff) | (from->device >> 32 & 0xfffff000),
		.stx_dev_minor = (from->device & 0xff) | (from->device >> 12 & 0xffffff00),
	};
}

__attribute__((noinline)) static long reply_with_status(struct reading reading, cache_ref ref,
							uint64_t to, bool extended)
{
	const struct cache_node *node = cache_at(reading.cache, ref);
	uint32_t version = node->version;
	union {
		struct stat plain;
		struct statx extended;
	} status;

	if (ref <= CACHE_MISSING)
		return reply_not_found(reading, ref);
	if (version % 2 != 0 || !cache_is_current(reading.cache->generations, node->expires))
		return STUB_NO_ANSWER;
	if (extended)
		fill_statx(&node->status, &status.extended);
	else
		fill_stat(&node->status, &status.plain);
	atomic_thread_fence(memory_order_acquire);
	if (node->version != version)
		return STUB_NO_ANSWER;
	return reply_with(reading, to, &status,
			  extended ? sizeof(status.extended) : sizeof(status.plain));
}

/* If the kernel's own answer is the right one, that goes to `plain`, and the result is missing. */
__attribute__((noinline)) static cache_ref find_open(struct reading reading, int fd, uint64_t plain)
{
	struct stat real;
	uint64_t value = walk_descriptor(reading.cache, fd, &real);
	const struct cache_node *node = cache_at(reading.cache, cache_ref_in(value));

	if (cache_ref_in(value) == CACHE_UNKNOWN || (cache_stamp_in(value) & DESCRIPTOR_STAND_IN))
		return cache_ref_in(value);
	real.st_blksize = BLOCK_BYTES;
	return node->as_on_host && reply_with(reading, plain, &real, sizeof(real)) == 0
		       ? CACHE_MISSING
		       : CACHE_UNKNOWN;
}

static long answer_fstat(struct reading reading, int fd, uint64_t to, bool extended)
{
	cache_ref ref = find_open(reading, fd, extended ? 0 : to);

	return ref == CACHE_MISSING ? 0 : reply_with_status(reading, ref, to, extended);
}

static long answer_stat(struct reading reading, struct named name, uint64_t to, bool extended)
{
	char first = '\0';

	if ((name.flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT)) ||
	    (name.path && !guarded_copy(&first, name.path, 1)))
		return STUB_NO_ANSWER;
	if (!first && (name.flags & AT_EMPTY_PATH))
		return answer_fstat(reading, name.dir, to, extended);
	return reply_with_status(reading, find(reading, name), to, extended);
}

/* A refusal is left to the supervisor, which may have to report it. */
static long answer_access(struct reading reading, struct named name, unsigned mode)
{
	if ((mode & ~(R_OK | W_OK | X_OK)) || (name.flags & ~(AT_EACCESS | AT_SYMLINK_NOFOLLOW)))
		return STUB_NO_ANSWER;

	cache_ref ref = find(reading, name);
	const struct cache_node *node = cache_at(reading.cache, ref);

	if (ref <= CACHE_MISSING)
		return reply_not_found(reading, ref);
	return reply(reading, (node->granted & mode) == mode ? 0 : STUB_NO_ANSWER);
}

static long answer_readlink(struct reading reading, int dir, uint64_t path, uint64_t to, int room)
{
	cache_ref ref =
		room > 0 ? walk_path(reading.cache, dir, (const char *)path, false) : CACHE_UNKNOWN;
	const struct cache_node *node = cache_at(reading.cache, ref);
	int size = node->link_size % CACHE_TEXT_BYTES;

	if (ref <= CACHE_MISSING)
		return reply_not_found(reading, ref);
	if (node->type != S_IFLNK)
		return reply(reading, -EINVAL);
	if (size > room)
		size = room;
	return reply_with(reading, to, node->link, (size_t)size) == 0 ? reply(reading, size)
								      : STUB_NO_ANSWER;
}

static long answer_open(struct reading reading, int dir, uint64_t path, unsigned flags)
{
	if (flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)))
		return STUB_NO_ANSWER;

	const long fd = batches_open(reading.cache, dir, (const char *)path, flags);

	return fd != STUB_NO_ANSWER
		       ? fd
		       : reply_not_found(reading, walk_path(reading.cache, dir, (const char *)path,
							    !(flags & O_NOFOLLOW)));
}

/* The stub makes the call itself, to learn which files the program may open next. */
__attribute__((noinline)) static long answer_getdents(struct reading reading, int fd, uint64_t to,
						      uint64_t room)
{
	struct stat real;
	const uint64_t value = walk_descriptor(reading.cache, fd, &real);

	if (cache_stamp_in(value) & DESCRIPTOR_AT_END)
		return reply(reading, 0);
	if (cache_ref_in(value) == CACHE_UNKNOWN)
		return STUB_NO_ANSWER;

	const long size = kernel_call(SYS_getdents64, fd, (long)to, (long)room, 0, 0, 0);

	if (size > 0)
		listings_add(cache_ref_in(value), (const char *)to, (size_t)size);
	return size;
}

/* Returns the length of the path, or 0. With a `length`, writes that much backwards. */
static size_t trace_path(const struct lookup_cache *cache, cache_ref ref, char *to, size_t length)
{
	size_t total = 0;

	while (ref != cache->root) {
		const struct cache_key *home = walk_home(cache, ref);
		size_t size = home ? home->size : PATH_MAX;

		total += size + 1;
		if (!home || total >= PATH_MAX || (length && total > length))
			return 0;
		if (length && !(guarded_copy(to + length - total, "/", 1) &&
				guarded_copy(to + length - total + 1, home->bytes, size)))
			return 0;
		ref = home->scope;
	}
	return total;
}

static long answer_getcwd(struct reading reading, char *to, size_t room)
{
	const struct lookup_cache *cache = reading.cache;
	uint64_t moves = cache->moves;
	cache_ref cwd = walk_cwd(cache);
	size_t length = cwd != CACHE_UNKNOWN && to ? trace_path(cache, cwd, NULL, 0) : 0;

	if (length == 0 || length >= room || trace_path(cache, cwd, to, length) != length ||
	    !guarded_copy(to + length, "", 1))
		return STUB_NO_ANSWER;
	return reply(reading, cache->moves == moves ? (long)length + 1 : STUB_NO_ANSWER);
}

static struct named named(uint64_t dir, uint64_t path, uint64_t flags)
{
	return (struct named){(int)dir, (const char *)path, (unsigned)flags};
}

long stub_answer(long number, const uint64_t arguments[6])
{
	const struct reading reading = {mapping, mapping->epoch};
	const uint64_t *raw = arguments;
	const uint64_t cwd = (uint64_t)AT_FDCWD;

	switch (stub_is_off ? -1 : number) {
	case SYS_stat:
		return answer_stat(reading, named(cwd, raw[0], 0), raw[1], false);
	case SYS_lstat:
		return answer_stat(reading, named(cwd, raw[0], AT_SYMLINK_NOFOLLOW), raw[1], false);
	case SYS_fstat:
		return answer_fstat(reading, (int)raw[0], raw[1], false);
	case SYS_newfstatat:
		return answer_stat(reading, named(raw[0], raw[1], raw[3]), raw[2], false);
	case SYS_statx:
		return raw[3] & STATX__RESERVED
			       ? STUB_NO_ANSWER
			       : answer_stat(reading, named(raw[0], raw[1], raw[2]), raw[4], true);
	case SYS_access:
		return answer_access(reading, named(cwd, raw[0], 0), (unsigned)raw[1]);
	case SYS_faccessat:
		return answer_access(reading, named(raw[0], raw[1], 0), (unsigned)raw[2]);
	case SYS_faccessat2:
		return answer_access(reading, named(raw[0], raw[1], raw[3]), (unsigned)raw[2]);
	case SYS_readlink:
		return answer_readlink(reading, AT_FDCWD, raw[0], raw[1], (int)raw[2]);
	case SYS_readlinkat:
		return answer_readlink(reading, (int)raw[0], raw[1], raw[2], (int)raw[3]);
	case SYS_open:
		return answer_open(reading, AT_FDCWD, raw[0], (unsigned)raw[1]);
	case SYS_openat:
		return answer_open(reading, (int)raw[0], raw[1], (unsigned)raw[2]);
	case SYS_getdents64:
		return answer_getdents(reading, (int)raw[0], raw[1], raw[2]);
	case SYS_getcwd:
		return answer_getcwd(reading, (char *)raw[0], raw[1]);
	default:
		return STUB_NO_ANSWER;
	}
}
