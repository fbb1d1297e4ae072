/* Opening a file. */
#include <linux/openat2.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/machine.h"
#include "base/number.h"
#include "supervisor/exec/rules.h"
#include "supervisor/fastpath/stub_requests.h"
#include "supervisor/limits/memfds.h"
#include "supervisor/observe/attempts.h"
#include "supervisor/ptrace/request.h"
#include "syscalls/handlers/path.h"
#include "syscalls/handlers/reports.h"

/* The C library defines O_LARGEFILE as 0, so they cannot be given by name. */
#define EVERY_OPEN_FLAG 037777703

/* It fails, as it should, if the caller has a terminal, or the terminal a session. */
static long take_control(struct request *request)
{
	return request_inject(request->caller, SYS_ioctl,
			      (uint64_t[6]){request->arguments[0], TIOCSCTTY},
			      request_return_first_argument);
}

/* A session's leader gets the first terminal that it opens. Only it can ask the kernel so. */
static long hand_over(struct task *task, struct host_fd *file, const char *path, unsigned flags)
{
	if (strncmp(path, "/dev/pts/", strlen("/dev/pts/")) != 0 ||
	    parse_index(path + strlen("/dev/pts/")) < 0 ||
	    (flags & (O_NOCTTY | O_PATH | O_WRONLY)) || task->filtered ||
	    getsid(task->tid) != task->pid)
		return stub_requests_return_fd(task, file, flags & O_CLOEXEC);

	const int number = guest_add_fd(task, *file, flags & O_CLOEXEC);

	return number < 0 || request_submit(task, take_control, (uint64_t[6]){number}) !=
				       CALL_DEFERRED
		       ? number
		       : CALL_DEFERRED;
}

static long open_named(struct task *task, const struct openat_args *args, uint64_t restrictions)
{
	scoped_fd file = HOST_FD_NONE;
	struct named_file name;
	int err = name_file(task, args->dir, args->path, 0, &name);

	name.path.restrictions = restrictions;
	attempts_note_open(args->flags);
	/* Linux finds the number first, so an open that fails for want of one destroys nothing. */
	if (err == 0 && (args->flags & (O_CREAT | O_TRUNC)))
		err = guest_check_room(task, 1);
	if (err == 0)
		err = open_or_report(task, name.path, (int)args->flags, args->mode, &file);
	if (err == 0)
		err = memfds_note(file);
	if (err == 0)
		err = exec_rules_on_open(task, &file);
	return err < 0 ? err : hand_over(task, &file, name.path.text, args->flags);
}

long sys_openat(struct task *task, const struct openat_args *args)
{
	return open_named(task, args, stub_requests_has_channel(task) ? RESOLVE_CACHED : 0);
}

/* Unlike openat(2), it refuses what it does not know. */
static bool is_valid(const struct open_how *how)
{
	const uint64_t with_path = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	const uint64_t flags = how->flags & O_PATH ? with_path : EVERY_OPEN_FLAG;
	const bool creates = how->flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY));
	const uint64_t scopes = RESOLVE_BENEATH | RESOLVE_IN_ROOT;

	return !(how->flags & ~flags) && !(how->mode & ~(uint64_t)(creates ? ALLPERMS : 0)) &&
	       how->resolve < 2 * RESOLVE_CACHED && (how->resolve & scopes) != scopes;
}

long sys_openat2(struct task *task, const struct openat2_args *args)
{
	static const char zeros[SMALLEST_PAGE_BYTES];
	union {
		struct open_how how;
		char bytes[SMALLEST_PAGE_BYTES];
	} copy;

	if (args->size < sizeof(copy.how) || args->size > sizeof(copy))
		return args->size < sizeof(copy.how) ? -EINVAL : -E2BIG;
	if (guest_read(task, &copy, args->how, args->size) < 0)
		return -EFAULT;
	if (memcmp(copy.bytes + sizeof(copy.how), zeros, args->size - sizeof(copy.how)) != 0)
		return -E2BIG;
	if (!is_valid(&copy.how))
		return -EINVAL;
	if ((copy.how.resolve & RESOLVE_CACHED) && (copy.how.flags & (O_CREAT | O_TRUNC)))
		return -EAGAIN;
	return open_named(task,
			  &(struct openat_args){args->dir, args->path, (unsigned)copy.how.flags,
						(mode_t)copy.how.mode},
			  copy.how.resolve);
}
