/*
 * The look-up cache as guests read it: answers that they would be given anyway, in memory that only
 * the supervisor can write. Whatever is missing or in doubt there, they ask for with a real call.
 *
 * Records are added to an arena and never moved. When it is full, or the tree's memory is
 * reclaimed, the epoch advances and it starts again. A reader may then be looking at anything, so
 * it keeps within the mapping, and believes nothing until it has seen the epoch unchanged.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#define XXH_FORCE_MEMORY_ACCESS 1
#include <xxhash.h>

#include "protocol/name_filter.h"

/* Where a record is, in units of CACHE_ALIGNMENT. The lowest lie in the head, and mean these. */
typedef uint32_t cache_ref;

enum {
	CACHE_UNKNOWN,
	CACHE_MISSING, /* no such name */
	SCOPE_DESCRIPTORS,
	SCOPE_TASKS,
};

enum {
	CACHE_ALIGNMENT = 8,
	CACHE_REF_BITS = 22,
	CACHE_ARENA_BYTES = CACHE_ALIGNMENT << CACHE_REF_BITS,
	CACHE_TEXT_BYTES = 4096,
	CACHE_HISTORY_BYTES = 16 << 10,
	CACHE_MOST_NAME_BITS = 1 << 15,
	CACHE_MOST_LISTED_BYTES = 8 << 10,
	/* With room to read the longest record at the highest place. */
	CACHE_BYTES = CACHE_ARENA_BYTES + 2 * CACHE_HISTORY_BYTES,
	CACHE_BUCKETS = 1 << 16,
	/* Guests know the seed, and can only slow themselves with it. */
	CACHE_LONGEST_CHAIN = 32,
};

/* Two counters, one even and one odd, so that an expiry tells by itself which it refers to. */
enum {
	GENERATION_WATCHED,
	GENERATION_UNWATCHED,
	GENERATION_KINDS,
};

#define CACHE_FOREVER (UINT64_MAX >> CACHE_REF_BITS)

struct lookup_cache {
	_Atomic uint64_t epoch;				/* odd while it starts again */
	_Atomic uint64_t generations[GENERATION_KINDS]; /* an exec starts one for itself alone */
	_Atomic uint64_t recalls; /* counts the times that all that was opened ahead became void */
	_Atomic uint64_t moves;	  /* counts changes of working directory, and moved directories */
	uint64_t seed;
	uint64_t scratch_device;	/* where the pipes behind FIFOs are */
	struct name_filter noted_names; /* the supervisor must hear of paths with these */
	_Atomic cache_ref root;
	_Atomic cache_ref buckets[CACHE_BUCKETS];
};

/*
 * Leads to a node, and has a stamp beside that.
 *
 *   scope              bytes             the node               the stamp
 *   a directory        a name            what has that name     when that expires
 *   SCOPE_DESCRIPTORS  device and inode  what it stands for     the flags below
 *   SCOPE_TASKS        a thread id       its working directory  `moves` at the time
 */
struct cache_key {
	_Atomic uint64_t value;
	cache_ref next;
	cache_ref scope;
	uint8_t size;
	char bytes[];
};

enum {
	DESCRIPTOR_STAND_IN = 1,
	DESCRIPTOR_AT_END = 2, /* of its listing */
	/* The stub may give it the cached listing, and then moves the kernel's position from 0. */
	DESCRIPTOR_TAKES_LISTING = 4,
	DESCRIPTOR_OF_BACKING = 8,
};

/* Directory positions other than 0 carry this in their upper half, so a filter can spot them. */
#define VFS_POSITION_MARK UINT64_C(0x636f726400000000)
#define VFS_POSITION_MASK UINT64_C(0xffffffff00000000)

struct cache_time {
	int64_t seconds;
	int64_t nanoseconds;
};

struct cache_status {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	uint64_t blocks;
	struct cache_time atime;
	struct cache_time mtime;
	struct cache_time ctime;
	struct cache_time birth;
	uint32_t links;
	uint32_t uid;
	uint32_t gid;
	uint16_t mode;
	uint8_t mount_id;
	bool is_mount_root;
};

struct cache_node {
	_Atomic uint32_t version;  /* odd while `expires` and `status` change */
	_Atomic cache_ref home;	   /* a key that led here, and may still */
	_Atomic cache_ref listing; /* of a directory */
	_Atomic uint32_t changes;  /* counts those of its names */
	uint64_t expires;
	struct cache_status status;
	uint16_t type;		 /* S_IFMT bits */
	uint16_t link_size;	 /* without a NUL */
	_Atomic uint8_t granted; /* those of R_OK, W_OK and X_OK that are certain */
	atomic_bool as_on_host;	 /* the kernel's fstat(2) is right for its descriptors */
	atomic_bool is_own_file; /* it is right for their size and times */
	char link[];
};

/*
 * A directory's names, twice. First comes a Bloom filter, which also takes in each later name, so
 * that a name which it lacks is missing. Then come `size` bytes of `struct cache_dirent`, which
 * hold for as long as the directory's count of changes does.
 */
struct cache_listing {
	uint64_t expires;
	uint32_t changes;
	uint16_t size; /* 0 if they are too many */
	uint16_t last_bit;
	_Atomic uint64_t words[];
};

struct __attribute__((packed)) cache_dirent {
	uint64_t inode;
	uint8_t type;
	uint32_t size; /* of the name, with its NUL */
	char name[];
};

/* The paths that a program has opened, in their order, each with its NUL. It only grows. */
struct cache_history {
	_Atomic uint32_t size;
	int32_t first_process;
	char paths[CACHE_HISTORY_BYTES];
};

static inline cache_ref cache_ref_in(uint64_t value)
{
	return value & ((1U << CACHE_REF_BITS) - 1);
}

static inline uint64_t cache_stamp_in(uint64_t value)
{
	return value >> CACHE_REF_BITS;
}

/* An answer from the host is believed until the generation `expires`; vfs/lower/freshness.h says
 * why. */
static inline bool cache_is_current(const _Atomic uint64_t generations[], uint64_t expires)
{
	return expires > generations[expires % GENERATION_KINDS];
}

static inline void *cache_at(const struct lookup_cache *cache, cache_ref ref)
{
	return (char *)cache + (size_t)cache_ref_in(ref) * CACHE_ALIGNMENT;
}

static inline size_t cache_bucket(const struct lookup_cache *cache, cache_ref scope,
				  const void *bytes, size_t size)
{
	return XXH64(bytes, size, cache->seed + scope) % CACHE_BUCKETS;
}

/* The newest key of these bytes, or NULL. */
static inline struct cache_key *cache_find(const struct lookup_cache *cache, cache_ref scope,
					   const void *bytes, size_t size)
{
	cache_ref ref = cache->buckets[cache_bucket(cache, scope, bytes, size)];

	for (int i = 0; ref != CACHE_UNKNOWN && i < CACHE_LONGEST_CHAIN; i++) {
		struct cache_key *key = cache_at(cache, ref);
		size_t same = 0;

		if (key->scope == scope && key->size == size) {
			/* NOLINTNEXTLINE(*.UndefinedBinaryOperatorResult): any bytes will do */
			while (same < size && key->bytes[same] == ((const char *)bytes)[same])
				same++;
			if (same == size)
				return key;
		}
		ref = key->next;
	}
	return NULL;
}

static inline const char *cache_dirents_of(const struct cache_listing *listing)
{
	return (const char *)&listing->words[listing->last_bit % CACHE_MOST_NAME_BITS / 64 + 1];
}

/*
 * Returns the name's bits in the word `*index` of the filter. Some directories ignore case, so this
 * does too. It cannot for letters beyond ASCII, and then returns none.
 */
static inline uint64_t cache_name_bits(const struct cache_listing *listing, const char *name,
				       size_t size, size_t *index)
{
	uint64_t hash = 0;
	uint8_t all = 0;

	for (size_t i = 0; i < size; i++) {
		all |= (uint8_t)name[i];
		hash = (hash ^ ((uint8_t)name[i] | 0x20)) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 32;
	}
	*index = (hash & listing->last_bit % CACHE_MOST_NAME_BITS) / 64;
	return all & 0x80 ? 0 : UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63);
}
