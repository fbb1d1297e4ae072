#include "trace/constants.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* It holds where the masked bits have this value. A table ends with a zeroed row. */
struct name {
	const char *text;
	uint32_t mask;
	uint32_t value;
};

#define FIELD(mask, value)          \
	{                           \
#value, mask, value \
	}
#define BIT(value)                   \
	{                            \
#value, value, value \
	}
#define ALL UINT32_MAX
#define SOCKET_TYPE_BITS 0xf

static const struct name open_flags[] = {FIELD(O_ACCMODE, O_RDONLY),
					 FIELD(O_ACCMODE, O_WRONLY),
					 FIELD(O_ACCMODE, O_RDWR),
					 BIT(O_CREAT),
					 BIT(O_EXCL),
					 BIT(O_NOCTTY),
					 BIT(O_TRUNC),
					 BIT(O_APPEND),
					 BIT(O_NONBLOCK),
					 BIT(O_SYNC),
					 BIT(O_DSYNC),
					 BIT(O_DIRECT),
					 BIT(O_NOFOLLOW),
					 BIT(O_NOATIME),
					 BIT(O_CLOEXEC),
					 BIT(O_PATH),
					 BIT(O_TMPFILE),
					 BIT(O_DIRECTORY),
					 {0}};

static const struct name fd_flags[] = {BIT(O_NONBLOCK), BIT(O_CLOEXEC), {0}};

static const struct name at_flags[] = {BIT(AT_SYMLINK_NOFOLLOW), BIT(AT_REMOVEDIR),
				       BIT(AT_SYMLINK_FOLLOW),	 BIT(AT_NO_AUTOMOUNT),
				       BIT(AT_EMPTY_PATH),	 {0}};

static const struct name protections[] = {FIELD(ALL, PROT_NONE), BIT(PROT_READ),
					  BIT(PROT_WRITE),	 BIT(PROT_EXEC),
					  BIT(PROT_GROWSDOWN),	 {0}};

static const struct name map_flags[] = {FIELD(MAP_TYPE, MAP_SHARED),
					FIELD(MAP_TYPE, MAP_PRIVATE),
					FIELD(MAP_TYPE, MAP_SHARED_VALIDATE),
					BIT(MAP_FIXED),
					BIT(MAP_ANONYMOUS),
					BIT(MAP_NORESERVE),
					BIT(MAP_POPULATE),
					BIT(MAP_GROWSDOWN),
					BIT(MAP_DENYWRITE),
					BIT(MAP_LOCKED),
					BIT(MAP_STACK),
					BIT(MAP_HUGETLB),
					BIT(MAP_FIXED_NOREPLACE),
					{0}};

static const struct name accesses[] = {FIELD(ALL, F_OK), BIT(R_OK), BIT(W_OK), BIT(X_OK), {0}};

static const struct name whences[] = {FIELD(ALL, SEEK_SET),  FIELD(ALL, SEEK_CUR),
				      FIELD(ALL, SEEK_END),  FIELD(ALL, SEEK_DATA),
				      FIELD(ALL, SEEK_HOLE), {0}};

static const struct name families[] = {
	FIELD(ALL, AF_UNSPEC),	FIELD(ALL, AF_UNIX),   FIELD(ALL, AF_INET),  FIELD(ALL, AF_INET6),
	FIELD(ALL, AF_NETLINK), FIELD(ALL, AF_PACKET), FIELD(ALL, AF_VSOCK), {0}};

static const struct name socket_types[] = {FIELD(SOCKET_TYPE_BITS, SOCK_STREAM),
					   FIELD(SOCKET_TYPE_BITS, SOCK_DGRAM),
					   FIELD(SOCKET_TYPE_BITS, SOCK_RAW),
					   FIELD(SOCKET_TYPE_BITS, SOCK_SEQPACKET),
					   BIT(SOCK_CLOEXEC),
					   BIT(SOCK_NONBLOCK),
					   {0}};

static const struct name clone_flags[] = {FIELD(CSIGNAL, SIGCHLD),
					  BIT(CLONE_VM),
					  BIT(CLONE_FS),
					  BIT(CLONE_FILES),
					  BIT(CLONE_SIGHAND),
					  BIT(CLONE_PIDFD),
					  BIT(CLONE_VFORK),
					  BIT(CLONE_PARENT),
					  BIT(CLONE_THREAD),
					  BIT(CLONE_NEWNS),
					  BIT(CLONE_SYSVSEM),
					  BIT(CLONE_SETTLS),
					  BIT(CLONE_PARENT_SETTID),
					  BIT(CLONE_CHILD_CLEARTID),
					  BIT(CLONE_UNTRACED),
					  BIT(CLONE_CHILD_SETTID),
					  BIT(CLONE_NEWUSER),
					  BIT(CLONE_NEWPID),
					  BIT(CLONE_NEWNET),
					  {0}};

static const struct name mask_changes[] = {
	FIELD(ALL, SIG_BLOCK), FIELD(ALL, SIG_UNBLOCK), FIELD(ALL, SIG_SETMASK), {0}};

static const struct name wait_options[] = {
	BIT(WNOHANG), BIT(WSTOPPED), BIT(WEXITED), BIT(WCONTINUED), BIT(WNOWAIT), BIT(__WALL), {0}};

static const struct name resources[] = {FIELD(ALL, RLIMIT_CPU),
					FIELD(ALL, RLIMIT_FSIZE),
					FIELD(ALL, RLIMIT_DATA),
					FIELD(ALL, RLIMIT_STACK),
					FIELD(ALL, RLIMIT_CORE),
					FIELD(ALL, RLIMIT_RSS),
					FIELD(ALL, RLIMIT_NPROC),
					FIELD(ALL, RLIMIT_NOFILE),
					FIELD(ALL, RLIMIT_MEMLOCK),
					FIELD(ALL, RLIMIT_AS),
					{0}};

static const struct name *const tables[SHAPE_COUNT] = {
	[SHAPE_OPEN_FLAGS] = open_flags,    [SHAPE_FD_FLAGS] = fd_flags,
	[SHAPE_AT_FLAGS] = at_flags,	    [SHAPE_PROTECTION] = protections,
	[SHAPE_MAP_FLAGS] = map_flags,	    [SHAPE_ACCESS] = accesses,
	[SHAPE_WHENCE] = whences,	    [SHAPE_FAMILY] = families,
	[SHAPE_SOCKET_TYPE] = socket_types, [SHAPE_CLONE_FLAGS] = clone_flags,
	[SHAPE_MASK_CHANGE] = mask_changes, [SHAPE_WAIT_OPTIONS] = wait_options,
	[SHAPE_RESOURCE] = resources,
};

void constants_print_signal(struct wire_writer *out, int signal)
{
	if (signal > 0 && sigabbrev_np(signal))
		wire_print(out, "SIG%s", sigabbrev_np(signal));
	else if (signal >= __SIGRTMIN && signal < NSIG)
		wire_print(out, "SIGRT_%d", signal - __SIGRTMIN);
	else
		wire_print(out, "%d", signal);
}

bool constants_print(struct wire_writer *out, enum syscall_argument_shape shape, uint64_t value)
{
	const char *separator = "";
	uint32_t named = 0;

	if (shape == SHAPE_SIGNAL)
		constants_print_signal(out, (int)value);
	if (!tables[shape])
		return shape == SHAPE_SIGNAL;
	for (const struct name *name = tables[shape]; name->text; name++) {
		if ((value & name->mask) == name->value && !(named & name->mask)) {
			wire_print(out, "%s%s", separator, name->text);
			separator = "|";
			named |= name->mask;
		}
	}
	if ((uint32_t)value & ~named || !named)
		wire_print(out, "%s%#" PRIx32, separator, (uint32_t)value & ~named);
	return true;
}
