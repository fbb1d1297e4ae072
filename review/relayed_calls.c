#include "review/relayed_calls.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/syscalls.h"
#include "arch/trap.h"
#include "base/path.h"
#include "base/scoped.h"
#include "base/stat.h"

#define PASSED_OPEN_FLAGS (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND)

enum operation {
	OPERATION_OPEN,
	OPERATION_MKDIR,
	OPERATION_SYMLINK,
	OPERATION_LINK,
	OPERATION_RENAME,
	OPERATION_UNLINK,
	OPERATION_SET_TIMES,
};

/* Each name comes with a descriptor of its directory. An empty name stands for the descriptor. */
struct relayed_call {
	uint32_t start;
	uint32_t operation;
	int flags;
	mode_t mode;
	struct timespec times[2];
	char names[2][NAME_MAX + 1];
	char text[PATH_MAX]; /* of a link */
};

/* Which argument of a call is what, counted from 1. Without a directory, it is the current one. */
static const struct shape {
	int number;
	enum operation operation;
	struct {
		int directory;
		int path;
	} places[2];
	int flags;
	int mode;
	int data; /* a link's text, or the times */
} shapes[] = {
	{SYS_openat, OPERATION_OPEN, {{1, 2}}, 3, 4, 0},
	{SYS_mkdirat, OPERATION_MKDIR, {{1, 2}}, 0, 3, 0},
	{SYS_symlinkat, OPERATION_SYMLINK, {{2, 3}}, 0, 0, 1},
	{SYS_linkat, OPERATION_LINK, {{1, 2}, {3, 4}}, 0, 0, 0},
	{SYS_renameat, OPERATION_RENAME, {{1, 2}, {3, 4}}, 0, 0, 0},
	{SYS_renameat2, OPERATION_RENAME, {{1, 2}, {3, 4}}, 5, 0, 0},
	{SYS_unlinkat, OPERATION_UNLINK, {{1, 2}}, 3, 0, 0},
	{SYS_utimensat, OPERATION_SET_TIMES, {{1, 2}}, 0, 0, 3},
#if HAS_LEGACY_CALLS
	{SYS_mkdir, OPERATION_MKDIR, {{0, 1}}, 0, 2, 0},
	{SYS_symlink, OPERATION_SYMLINK, {{0, 2}}, 0, 0, 1},
	{SYS_link, OPERATION_LINK, {{0, 1}, {0, 2}}, 0, 0, 0},
	{SYS_rename, OPERATION_RENAME, {{0, 1}, {0, 2}}, 0, 0, 0},
	{SYS_unlink, OPERATION_UNLINK, {{0, 1}}, 0, 0, 0},
	{SYS_rmdir, OPERATION_UNLINK, {{0, 1}}, 0, 0, 0},
#endif
};

static struct host_fd monitor_channel = {-1};

static long argument(const ucontext_t *context, int position)
{
	return position ? trap_argument(context, position - 1) : 0;
}

static const void *pointer(const ucontext_t *context, int position)
{
	return (const void *)argument(context, position); /* NOLINT(performance-no-int-to-ptr) */
}

/* It runs in a signal handler, and so allocates nothing. */
static int split_path(struct host_fd start, const char *path, struct host_fd *directory, char *name)
{
	char parent[PATH_MAX];

	if (!path)
		return host_fd_duplicate(start, directory);

	size_t end = strnlen(path, PATH_MAX);

	while (end > 1 && path[end - 1] == '/')
		end--;

	const char *slash = memrchr(path, '/', end);
	const size_t begin = slash ? (size_t)(slash + 1 - path) : 0;

	if (end >= PATH_MAX || end - begin > NAME_MAX)
		return -ENAMETOOLONG;
	memcpy(name, path + begin, end - begin);
	memcpy(parent, path, begin);
	parent[begin] = '\0';
	return host_fd_open_at(start, begin ? parent : ".", O_PATH | O_DIRECTORY, directory);
}

static int describe(const struct shape *shape, const ucontext_t *context, struct relayed_call *call,
		    struct passed_fds *fds)
{
	const void *data = pointer(context, shape->data);

	call->operation = shape->operation;
	call->flags = (int)argument(context, shape->flags);
#if HAS_LEGACY_CALLS
	if (shape->number == SYS_rmdir)
		call->flags = AT_REMOVEDIR;
#endif
	call->mode = (mode_t)argument(context, shape->mode);
	call->times[0] = call->times[1] = (struct timespec){.tv_nsec = UTIME_NOW};
	if (data && shape->operation == OPERATION_SET_TIMES)
		memcpy(call->times, data, sizeof(call->times));
	else if (data && !memccpy(call->text, data, '\0', sizeof(call->text)))
		return -ENAMETOOLONG;
	for (; fds->count < 2 && shape->places[fds->count].path; fds->count++) {
		const size_t i = fds->count;
		const int position = shape->places[i].directory;
		const struct host_fd start = {position ? (int)argument(context, position)
						       : AT_FDCWD};
		const int err = split_path(start, pointer(context, shape->places[i].path),
					   &fds->items[i], call->names[i]);

		if (err < 0)
			return err;
	}
	return 0;
}

static long relay(const struct shape *shape, const ucontext_t *context)
{
	static atomic_flag is_busy = ATOMIC_FLAG_INIT; /* threads share the channel */
	struct relayed_call call = {.start = RELAYED_CALL};
	scoped_passed_fds fds = {0};
	struct passed_fds opened = {0};
	const int err = describe(shape, context, &call, &fds);
	int result = -EPIPE;

	if (err < 0)
		return err;
	while (atomic_flag_test_and_set(&is_busy))
		sched_yield();
	if (seqpacket_send(monitor_channel, &call, sizeof(call), &fds, 0) == 0)
		seqpacket_receive(monitor_channel, &result, sizeof(result), &opened, 0);
	atomic_flag_clear(&is_busy);
	if (result < 0 || shape->operation != OPERATION_OPEN)
		return result;
	return opened.count > 0 ? opened.items[0].raw : -EMFILE;
}

static void handle_trap(UNUSED int signal, siginfo_t *info, void *context)
{
	const int saved_errno = errno;
	long result = -ENOSYS;

	for (size_t i = 0; i < ARRAY_LENGTH(shapes); i++) {
		if (shapes[i].number == info->si_syscall)
			result = relay(&shapes[i], context);
	}
	trap_set_result(context, result);
	errno = saved_errno;
}

void relayed_calls_begin(struct host_fd channel)
{
	sigset_t trap;

	monitor_channel = channel;
	sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = handle_trap, .sa_flags = SA_SIGINFO},
		  NULL);
	sigemptyset(&trap);
	sigaddset(&trap, SIGSYS);
	sigprocmask(SIG_UNBLOCK, &trap, NULL);
}

static bool find_path(struct host_fd file, char *out)
{
	scoped_free char *link = text_format("/proc/self/fd/%d", file.raw);

	return read_link_at((struct host_fd){AT_FDCWD}, link, out) >= 0;
}

/* The process can move nothing into or out of its directories, so the answer stays true. */
static bool lies_in(struct host_fd file, struct host_fd directory)
{
	char path[PATH_MAX];
	char top[PATH_MAX];

	return host_fd_valid(directory) && find_path(file, path) && find_path(directory, top) &&
	       path_within(path, top);
}

/* `data/` holds only plain files, so nothing but the making of one can give it a name. */
static bool may_change(const struct confinement *confinement, const struct relayed_call *call,
		       struct host_fd directory, const char *name)
{
	const bool is_for_data = call->operation == OPERATION_OPEN ||
				 call->operation == OPERATION_UNLINK ||
				 call->operation == OPERATION_SET_TIMES;

	return memchr(name, '\0', NAME_MAX + 1) && !strchr(name, '/') && !text_equal(name, "..") &&
	       (lies_in(directory, confinement->workspace) ||
		(is_for_data && lies_in(directory, confinement->data)));
}

/* No call here follows a link at its name. */
static int make_call(const struct relayed_call *call, const struct passed_fds *fds)
{
	const int first = fds->items[0].raw;
	const int last = fds->items[fds->count - 1].raw;
	const char *name = call->names[0];
	const char *last_name = call->names[fds->count - 1];

	switch (call->operation) {
	case OPERATION_OPEN:
		return openat(first, name,
			      (call->flags & PASSED_OPEN_FLAGS) | O_NOFOLLOW | O_NONBLOCK |
				      O_CLOEXEC,
			      call->mode & (S_IRUSR | S_IWUSR));
	case OPERATION_MKDIR:
		return mkdirat(first, name, S_IRWXU);
	case OPERATION_SYMLINK:
		return symlinkat(call->text, first, name);
	case OPERATION_LINK:
		return linkat(first, name, last, last_name, 0);
	case OPERATION_RENAME:
		return renameat2(first, name, last, last_name,
				 (unsigned)call->flags & RENAME_NOREPLACE);
	case OPERATION_UNLINK:
		return unlinkat(first, name, call->flags & AT_REMOVEDIR);
	default:
		return *name ? utimensat(first, name, call->times, AT_SYMLINK_NOFOLLOW)
			     : futimens(first, call->times);
	}
}

int relayed_calls_serve(const struct confinement *confinement, const void *request, size_t size,
			const struct passed_fds *fds, struct passed_fds *opened)
{
	struct relayed_call call;

	if (size != sizeof(call) || fds->count < 1 || fds->count > 2)
		return -EPROTO;
	memcpy(&call, request, sizeof(call));
	call.text[sizeof(call.text) - 1] = '\0';
	for (size_t i = 0; i < fds->count; i++) {
		struct stat status;

		if (may_change(confinement, &call, fds->items[i], call.names[i]))
			continue;
		/* As Linux does, for callers that make each directory on a path. */
		return call.operation == OPERATION_MKDIR &&
				       memchr(call.names[0], '\0', NAME_MAX + 1) &&
				       fstatat(fds->items[0].raw, call.names[0], &status, 0) == 0
			       ? -EEXIST
			       : -EACCES;
	}

	const int result = (int)checked(make_call(&call, fds));

	if (result < 0 || call.operation != OPERATION_OPEN)
		return result;
	opened->items[opened->count++] = (struct host_fd){result};
	return 0;
}
