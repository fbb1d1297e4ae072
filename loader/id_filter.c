#include "loader/id_filter.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/socket.h>

#include "loader/calls.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define JUMP_IF(value, then, otherwise) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, then, otherwise)

/* The guests' own filter refuses other architectures, and a refusal takes precedence. */
static const struct sock_filter steps[] = {
	LOAD(nr),
	JUMP_IF(SYS_getuid, 6, 0),
	JUMP_IF(SYS_geteuid, 5, 0),
	JUMP_IF(SYS_getgid, 4, 0),
	JUMP_IF(SYS_getegid, 3, 0),
	JUMP_IF(SYS_pidfd_send_signal, 0, 3),
	/* The supervisor has checked a kill(2) that the loader makes up. */
	LOAD(args[5]),
	JUMP_IF((uint32_t)UNTRAPPED_MARK, 1, 0),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

long id_filter_add(void)
{
	const struct sock_fprog filter = {sizeof(steps) / sizeof(*steps), (void *)steps};
	const long result = plain_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
				       SECCOMP_FILTER_FLAG_TSYNC, (long)&filter, 0);

	return result > 0 ? -EAGAIN : result;
}

long emulate_peer_credentials(const uint64_t arguments[6])
{
	const long *raw = (const long *)arguments;
	const long err = kernel_call(SYS_getsockopt, raw[0], raw[1], raw[2], raw[3], raw[4],
				     (long)UNTRAPPED_MARK);
	struct ucred *peer = (struct ucred *)arguments[3];

	/* The kernel has just written to both places. */
	if (err == 0 && *(const socklen_t *)arguments[4] == sizeof(*peer) && peer->pid != 0) {
		peer->uid = (uid_t)plain_call(SYS_geteuid, 0, 0, 0, 0);
		peer->gid = (gid_t)plain_call(SYS_getegid, 0, 0, 0, 0);
	}
	return err;
}
