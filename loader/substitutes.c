/* Calls that --syscalls keeps from the kernel, each made of the one that is named in
 * syscalls/profile/calls.def.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/uio.h>
#include <time.h>

#include "loader/emulation.h"

enum {
	THOUSAND = 1000,
	MILLION = 1000 * 1000,
	TICKS_PER_SECOND = 100, /* of times(2) */
};

#if HAS_LEGACY_CALLS
/* Another thread's exec in between would keep the new descriptor. */
static long substitute_dup3(const long *raw)
{
	if (((int)raw[2] & ~O_CLOEXEC) || (int)raw[0] == (int)raw[1])
		return -EINVAL;

	const long fd = plain_call(SYS_dup2, raw[0], raw[1], 0, 0);

	if (fd >= 0 && (int)raw[2])
		plain_call(SYS_fcntl, fd, F_SETFD, FD_CLOEXEC, 0);
	return fd;
}

static long substitute_poll(const long *raw)
{
	const int wait = (int)raw[2];
	struct timespec time = {wait / THOUSAND, (long)(wait % THOUSAND) * MILLION};

	return plain_call(SYS_ppoll, raw[0], raw[1], wait < 0 ? 0 : (long)&time, 0);
}

static long substitute_select(const long *raw)
{
	struct timeval given = {0};

	if (raw[4] && !guarded_copy(&given, (const void *)raw[4], sizeof(given)))
		return -EFAULT;

	struct timespec time = {
		(time_t)((uint64_t)given.tv_sec + (uint64_t)(given.tv_usec / MILLION)),
		given.tv_usec % MILLION * THOUSAND};
	const long result = kernel_call(SYS_pselect6, raw[0], raw[1], raw[2], raw[3],
					raw[4] ? (long)&time : 0, 0);

	given = (struct timeval){time.tv_sec, time.tv_nsec / THOUSAND};
	if (raw[4])
		guarded_copy((void *)raw[4], &given, sizeof(given));
	return result;
}

static long substitute_alarm(const long *raw)
{
	const struct itimerval wanted = {.it_value.tv_sec = (unsigned)raw[0]};
	struct itimerval former = {0};

	plain_call(SYS_setitimer, ITIMER_REAL, (long)&wanted, (long)&former, 0);

	const struct timeval left = former.it_value;

	return left.tv_sec + (left.tv_usec >= MILLION / 2 || (!left.tv_sec && left.tv_usec));
}
#endif

/* The timer stands still between the two calls. */
static long substitute_getitimer(const long *raw)
{
	const struct itimerval off = {0};
	struct itimerval now = {0};
	const long err = plain_call(SYS_setitimer, raw[0], (long)&off, (long)&now, 0);

	if (err < 0)
		return err;
	plain_call(SYS_setitimer, raw[0], (long)&now, 0, 0);
	return guarded_copy((void *)raw[1], &now, sizeof(now)) ? 0 : -EFAULT;
}

static struct timeval time_of_ticks(clock_t ticks)
{
	return (struct timeval){ticks / TICKS_PER_SECOND,
				ticks % TICKS_PER_SECOND * (MILLION / TICKS_PER_SECOND)};
}

/* Only the two times are known. */
static long substitute_getrusage(const long *raw)
{
	const int who = (int)raw[0];
	static const struct rusage nothing;
	struct tms used = {0};

	if (who != RUSAGE_SELF && who != RUSAGE_CHILDREN && who != RUSAGE_THREAD)
		return -EINVAL;
	plain_call(SYS_times, (long)&used, 0, 0, 0);

	const struct timeval times[] = {
		time_of_ticks(who == RUSAGE_CHILDREN ? used.tms_cutime : used.tms_utime),
		time_of_ticks(who == RUSAGE_CHILDREN ? used.tms_cstime : used.tms_stime)};

	return guarded_copy((void *)raw[1], &nothing, sizeof(nothing)) &&
			       guarded_copy((void *)raw[1], times, sizeof(times))
		       ? 0
		       : -EFAULT;
}

/* Programs also use it to ask whether memory is mapped, which this advice tells as well. */
static long substitute_msync(const long *raw)
{
	const int flags = (int)raw[2];

	if ((flags & ~(MS_ASYNC | MS_SYNC | MS_INVALIDATE)) ||
	    ((flags & MS_ASYNC) && (flags & MS_SYNC)))
		return -EINVAL;

	const long err = plain_call(SYS_madvise, raw[0], raw[1], MADV_NORMAL, 0);

	return err == 0 && (flags & MS_SYNC) ? plain_call(SYS_sync, 0, 0, 0, 0) : err;
}

/* `number` is pread64 or pwrite64. */
static long transfer_pieces(long number, const long *raw)
{
	const struct iovec *pieces = (const struct iovec *)raw[1];
	long done = 0;

	if ((unsigned long)raw[2] > UIO_MAXIOV)
		return -EINVAL;
	for (long i = 0; i < raw[2]; i++) {
		struct iovec piece = {0};
		const long size = guarded_copy(&piece, pieces + i, sizeof(piece))
					  ? plain_call(number, raw[0], (long)piece.iov_base,
						       (long)piece.iov_len, raw[3] + done)
					  : -EFAULT;

		if (size < 0)
			return done ?: size;
		done += size;
		if ((size_t)size < piece.iov_len)
			break;
	}
	return done;
}

long substitute_call(long number, const long *raw)
{
	switch (number) {
	case SYS_dup:
		return plain_call(SYS_fcntl, raw[0], F_DUPFD, 0, 0);
	case SYS_rt_sigsuspend:
		return raw[0] ? kernel_call(SYS_ppoll, 0, 0, 0, raw[0], raw[1], 0) : -EFAULT;
	case SYS_nanosleep:
		return plain_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, raw[0], raw[1]);
	case SYS_getitimer:
		return substitute_getitimer(raw);
	case SYS_getrusage:
		return substitute_getrusage(raw);
	case SYS_fdatasync:
		return plain_call(SYS_fsync, raw[0], 0, 0, 0);
	case SYS_msync:
		return substitute_msync(raw);
	case SYS_preadv:
		return transfer_pieces(SYS_pread64, raw);
	case SYS_pwritev:
		return transfer_pieces(SYS_pwrite64, raw);
#if HAS_LEGACY_CALLS
	case SYS_dup3:
		return substitute_dup3(raw);
	case SYS_poll:
		return substitute_poll(raw);
	case SYS_select:
		return substitute_select(raw);
	case SYS_epoll_wait:
		return plain_call(SYS_epoll_pwait, raw[0], raw[1], raw[2], raw[3]);
	case SYS_pause:
		return plain_call(SYS_ppoll, 0, 0, 0, 0);
	case SYS_alarm:
		return substitute_alarm(raw);
	case SYS_fork:
		return plain_call(SYS_clone, SIGCHLD, 0, 0, 0);
#endif
	default:
		return -ENOSYS;
	}
}
