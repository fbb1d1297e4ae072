/* What the kernel says of a file: its identity and its times. */
#pragma once

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "base/id_map.h"

#define STATX_WANTED (STATX_BASIC_STATS | STATX_BTIME)

int stat_descriptor(struct host_fd fd, struct statx *out);
/* A link at `name` is not followed. */
int stat_name(struct host_fd directory, const char *name, struct statx *out);
/* Returns the length of the link's text. `out` has room for PATH_MAX bytes. */
int read_link_at(struct host_fd directory, const char *name, char *out);

/* The time that the kernel would stamp a file with now. */
struct timespec file_time_now(void);

static inline struct file_id file_id_of(const struct statx *status)
{
	return (struct file_id){makedev(status->stx_dev_major, status->stx_dev_minor),
				status->stx_ino};
}

static inline struct timespec time_of(struct statx_timestamp stamp)
{
	return (struct timespec){stamp.tv_sec, stamp.tv_nsec};
}

static inline struct timespec birth_of(const struct statx *status)
{
	return status->stx_mask & STATX_BTIME ? time_of(status->stx_btime) : (struct timespec){0};
}

static inline int64_t ctime_ns(const struct statx *status)
{
	return status->stx_ctime.tv_sec * 1000000000 + status->stx_ctime.tv_nsec;
}

static inline bool same_time(struct timespec left, struct timespec right)
{
	return left.tv_sec == right.tv_sec && left.tv_nsec == right.tv_nsec;
}

static inline bool later_time(struct timespec left, struct timespec right)
{
	return left.tv_sec != right.tv_sec ? left.tv_sec > right.tv_sec
					   : left.tv_nsec > right.tv_nsec;
}
