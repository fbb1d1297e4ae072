#include "loader/status.h"

#include "loader/stub.h"
#include "loader/walk.h"

enum {
	BLOCK_BYTES = 4096
};

/* The last two descriptors of guests' own files that were asked about, such as SQLite's. */
static volatile int own_files[2];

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

static struct cache_time time_in(struct timespec time)
{
	return (struct cache_time){time.tv_sec, time.tv_nsec};
}

/* As vfs/overlay/getattr.c does. */
static void take_from_backing(struct cache_status *status, const struct stat *real)
{
	if (real->st_ctim.tv_sec > status->ctime.seconds ||
	    (real->st_ctim.tv_sec == status->ctime.seconds &&
	     real->st_ctim.tv_nsec > status->ctime.nanoseconds))
		status->ctime = time_in(real->st_ctim);
	status->size = (uint64_t)real->st_size;
	status->blocks = (uint64_t)real->st_blocks;
	status->atime = time_in(real->st_atim);
	status->mtime = time_in(real->st_mtim);
}

/* `backing` is NULL, or what the kernel says of the file that holds the node's content. */
static bool read_node(const struct cache_node *node, const struct stat *backing, bool extended,
		      union any_status *out)
{
	const uint32_t version = node->version;
	struct cache_status status = node->status;

	if (version % 2 != 0 ||
	    !(backing ? node->is_own_file : walk_is_current(stub_cache, node->expires)))
		return false;
	atomic_thread_fence(memory_order_acquire);
	if (backing)
		take_from_backing(&status, backing);
	if (extended)
		fill_statx(&status, &out->extended);
	else
		fill_stat(&status, &out->plain);
	return node->version == version;
}

/* Writes are not seen, so only a descriptor tells the size of a file that is open. */
__attribute__((noinline)) static bool read_open_node(cache_ref ref, bool extended,
						     union any_status *out)
{
	struct stat real;

	for (size_t i = 0; i < 2 && own_files[i] > 0; i++) {
		const uint64_t value = walk_descriptor(stub_cache, own_files[i], &real);

		if (cache_ref_in(value) == ref && (cache_stamp_in(value) & DESCRIPTOR_OF_BACKING))
			return read_node(cache_at(stub_cache, ref), &real, extended, out);
	}
	return false;
}

bool status_of_node(cache_ref ref, bool extended, union any_status *out)
{
	const struct cache_node *node = cache_at(stub_cache, ref);

	return read_node(node, NULL, extended, out) ||
	       (node->is_own_file && read_open_node(ref, extended, out));
}

bool status_of_descriptor(int fd, bool extended, union any_status *out)
{
	struct stat real;

	real.st_mode = 0;

	const uint64_t value = walk_descriptor(stub_cache, fd, &real);
	const struct cache_node *node = cache_at(stub_cache, cache_ref_in(value));

	/* A pipe is what the kernel says. */
	if (cache_ref_in(value) == CACHE_UNKNOWN) {
		out->plain = real;
		return !extended && S_ISFIFO(real.st_mode) &&
		       real.st_dev != stub_cache->scratch_device;
	}
	if (cache_stamp_in(value) & DESCRIPTOR_STAND_IN)
		return read_node(node, NULL, extended, out);
	if (cache_stamp_in(value) & DESCRIPTOR_OF_BACKING) {
		if (own_files[0] != fd)
			own_files[1] = own_files[0];
		own_files[0] = fd;
		return read_node(node, &real, extended, out);
	}
	if (extended)
		return node->as_on_host && read_node(node, NULL, true, out);
	out->plain = real;
	out->plain.st_blksize = BLOCK_BYTES;
	out->plain.st_uid = node->status.uid; /* a faked root sees other owners */
	out->plain.st_gid = node->status.gid;
	return node->as_on_host;
}
