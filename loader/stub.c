#include "loader/stub.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "loader/cached_listings.h"
#include "loader/calls.h"
#include "loader/channels.h"
#include "loader/guesses.h"
#include "loader/listings.h"
#include "loader/lock_leases.h"
#include "loader/status.h"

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

struct stub_state stub_state;
struct stub_plan stub_plan;
const struct lookup_cache *stub_cache;

void stub_map_cache(int fd)
{
	const long address = kernel_call(SYS_mmap, 0, CACHE_BYTES, PROT_READ, MAP_PRIVATE, fd, 0);

	if (address > 0)
		stub_cache = (const struct lookup_cache *)address;
}

bool stub_start(void)
{
	const long fd = stub_cache || stub_state.is_off
				? -1
				: plain_call(SYS_prctl, CACHE_REQUEST, 0, 0, 0);

	if (fd >= 0) {
		stub_map_cache((int)fd);
		close_fd(fd);
	}
	return stub_cache != NULL;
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

/* `fd` is the descriptor that was asked about, or -1. */
__attribute__((noinline)) static long reply_with_status(struct reading reading, cache_ref ref,
							int fd, uint64_t to, bool extended)
{
	union any_status status;

	if (fd < 0 && ref <= CACHE_MISSING)
		return reply_not_found(reading, ref);
	if (!(fd < 0 ? status_of_node(ref, extended, &status)
		     : status_of_descriptor(fd, extended, &status)))
		return STUB_NO_ANSWER;
	return reply_with(reading, to, &status,
			  extended ? sizeof(status.extended) : sizeof(status.plain));
}

static long answer_fstat(struct reading reading, int fd, uint64_t to, bool extended)
{
	return reply_with_status(reading, CACHE_UNKNOWN, fd, to, extended);
}

static long answer_stat(struct reading reading, struct named name, uint64_t to, bool extended)
{
	char first = '\0';

	if ((name.flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT)) ||
	    (name.path && !guarded_copy(&first, name.path, 1)))
		return STUB_NO_ANSWER;
	if (!first && (name.flags & AT_EMPTY_PATH))
		return answer_fstat(reading, name.dir, to, extended);
	return reply_with_status(reading, find(reading, name), -1, to, extended);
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

/* `mode` is NULL for the old open(2), which can name no channel. */
static long answer_open(struct reading reading, struct named name, const uint64_t *mode)
{
	cache_ref found = CACHE_UNKNOWN;
	/* The audit log notes a write that fails. */
	long result = name.flags & (O_ACCMODE | O_CREAT | O_TRUNC)
			      ? STUB_NO_ANSWER
			      : guesses_open(name.dir, name.path, name.flags, &found);

	if (result == STUB_NO_ANSWER)
		result = reply_not_found(reading, found);
	return result == STUB_NO_ANSWER && mode
		       ? channels_open(name.dir, name.path, name.flags, (unsigned)*mode)
		       : result;
}

/* The kernel's position tells every process, and the supervisor, that the listing has been read. */
static long take_listing(struct reading reading, int fd, cache_ref directory, char *to, size_t room)
{
	if (plain_call(SYS_lseek, fd, 0, SEEK_CUR, 0) > 0)
		return 0;

	const size_t size = cached_listing_write(directory, to, room);

	return size > 0 && still_holds(reading) && plain_call(SYS_lseek, fd, 1, SEEK_SET, 0) == 1
		       ? (long)size
		       : STUB_NO_ANSWER;
}

/* If need be the stub makes the call itself, to learn which files the program may open next. */
__attribute__((noinline)) static long answer_getdents(struct reading reading, int fd, uint64_t to,
						      unsigned room)
{
	struct stat real;
	const uint64_t value = walk_descriptor(reading.cache, fd, &real);
	long size = STUB_NO_ANSWER;

	if (cache_stamp_in(value) & DESCRIPTOR_AT_END)
		return reply(reading, 0);
	if (cache_ref_in(value) == CACHE_UNKNOWN)
		return STUB_NO_ANSWER;
	if (cache_stamp_in(value) & DESCRIPTOR_TAKES_LISTING)
		size = take_listing(reading, fd, cache_ref_in(value), (char *)to, room);
	if (size == STUB_NO_ANSWER)
		size = plain_call(SYS_getdents64, fd, (long)to, room, 0);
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
	const struct reading reading = {stub_cache, stub_cache->epoch};
	const uint64_t *raw = arguments;

	switch (stub_state.is_off ? -1 : number) {
	case SYS_fstat:
		return answer_fstat(reading, (int)raw[0], raw[1], false);
	case SYS_newfstatat:
		return answer_stat(reading, named(raw[0], raw[1], raw[3]), raw[2], false);
	case SYS_statx:
		return raw[3] & STATX__RESERVED
			       ? STUB_NO_ANSWER
			       : answer_stat(reading, named(raw[0], raw[1], raw[2]), raw[4], true);
	case SYS_faccessat:
		return answer_access(reading, named(raw[0], raw[1], 0), (unsigned)raw[2]);
	case SYS_faccessat2:
		return answer_access(reading, named(raw[0], raw[1], raw[3]), (unsigned)raw[2]);
	case SYS_readlinkat:
		return answer_readlink(reading, (int)raw[0], raw[1], raw[2], (int)raw[3]);
	case SYS_openat:
		return answer_open(reading, named(raw[0], raw[1], raw[2]), &raw[3]);
	case SYS_getdents64:
		return answer_getdents(reading, (int)raw[0], raw[1], (unsigned)raw[2]);
	case SYS_fcntl:
		return lock_leases_answer((int)raw[0], (int)raw[1], raw[2]);
	case SYS_getcwd:
		return answer_getcwd(reading, (char *)raw[0], raw[1]);
#if HAS_LEGACY_CALLS
	case SYS_stat:
		return answer_stat(reading, named((uint64_t)AT_FDCWD, raw[0], 0), raw[1], false);
	case SYS_lstat:
		return answer_stat(reading, named((uint64_t)AT_FDCWD, raw[0], AT_SYMLINK_NOFOLLOW),
				   raw[1], false);
	case SYS_access:
		return answer_access(reading, named((uint64_t)AT_FDCWD, raw[0], 0),
				     (unsigned)raw[1]);
	case SYS_readlink:
		return answer_readlink(reading, AT_FDCWD, raw[0], raw[1], (int)raw[2]);
	case SYS_open:
		return answer_open(reading, named((uint64_t)AT_FDCWD, raw[0], raw[1]), NULL);
#endif
	default:
		return STUB_NO_ANSWER;
	}
}
