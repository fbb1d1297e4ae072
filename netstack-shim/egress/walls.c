#include "netstack-shim/egress/walls.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/confine.h"
#include "base/scoped.h"

static const int allowed_calls[] = {
	/* The C library. */
	SCMP_SYS(brk),
	SCMP_SYS(munmap),
	SCMP_SYS(mremap),
	SCMP_SYS(madvise),
	SCMP_SYS(futex),
	SCMP_SYS(getpid),
	SCMP_SYS(getrandom),
	SCMP_SYS(sysinfo),
	SCMP_SYS(clock_gettime),
	SCMP_SYS(gettimeofday),
	SCMP_SYS(time),
	SCMP_SYS(rt_sigreturn),
	SCMP_SYS(restart_syscall),
	SCMP_SYS(exit_group),
	/* Descriptors that it has. */
	SCMP_SYS(epoll_ctl),
	SCMP_SYS(epoll_wait),
	SCMP_SYS(epoll_pwait),
	SCMP_SYS(epoll_pwait2),
	SCMP_SYS(read),
	SCMP_SYS(write),
	SCMP_SYS(writev),
	SCMP_SYS(close),
	SCMP_SYS(pipe2),
	SCMP_SYS(splice),
	SCMP_SYS(recvfrom),
	SCMP_SYS(recvmsg),
	SCMP_SYS(sendto),
	SCMP_SYS(sendmsg),
	SCMP_SYS(shutdown),
	SCMP_SYS(accept4),
	SCMP_SYS(getsockname),
	SCMP_SYS(getpeername),
	SCMP_SYS(getsockopt),
	SCMP_SYS(setsockopt),
};

static const int allowed_fcntls[] = {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_SETPIPE_SZ};

static int allow_socket(scmp_filter_ctx filter, int family, int type)
{
	const uint32_t flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

	return seccomp_rule_add(
		filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 3, SCMP_A0(SCMP_CMP_EQ, family, 0),
		SCMP_A1(SCMP_CMP_MASKED_EQ, ~flags, type), SCMP_A2(SCMP_CMP_EQ, 0, 0));
}

static int allow_sockets(scmp_filter_ctx filter, struct egress_needs needs)
{
	const struct {
		bool needed;
		int family;
		int type;
	} kinds[] = {
		{needs.internet, AF_INET, SOCK_STREAM},	    {needs.internet, AF_INET, SOCK_DGRAM},
		{needs.internet, AF_INET6, SOCK_STREAM},    {needs.internet, AF_INET6, SOCK_DGRAM},
		{needs.host_sockets, AF_UNIX, SOCK_STREAM},
	};
	int err = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(kinds) && err == 0; i++)
		if (kinds[i].needed)
			err = allow_socket(filter, kinds[i].family, kinds[i].type);
	if (err == 0 && (needs.internet || needs.host_sockets))
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(connect), 0);
	return err;
}

static int add_rules(scmp_filter_ctx filter, struct egress_needs needs)
{
	int err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 1,
				   SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0));

	for (size_t i = 0; i < ARRAY_LENGTH(allowed_calls) && err == 0; i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	for (size_t i = 0; i < ARRAY_LENGTH(allowed_fcntls) && err == 0; i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(fcntl), 1,
				       SCMP_A1(SCMP_CMP_EQ, allowed_fcntls[i], 0));
	return err < 0 ? err : allow_sockets(filter, needs);
}

static int load_filter(struct egress_needs needs)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int err = filter ? add_rules(filter, needs) : -ENOMEM;

	if (err == 0)
		err = seccomp_load(filter);
	seccomp_release(filter);
	return err;
}

int egress_confine(struct egress_needs needs)
{
	const int abi = confine_landlock_abi();
	int err = confine_keep_capabilities(0);

	/* Its memory holds the secrets, the broker's key and the proxy's password. */
	if (err == 0 &&
	    (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0))
		err = last_error();
	if (err == 0 && abi > 0)
		err = confine_to_no_paths(abi, needs.internet);
	return err < 0 ? err : load_filter(needs);
}
