#include "protocol/loader.h"
#include "selftest/probe.h"

static void attack(const struct brief *brief)
{
	const struct endpoint *to = &brief->listener;
	const long fd = TRY(dup2(socket(AF_UNIX, SOCK_DGRAM, 0), FIRST_TRAPPED_FD + 1));

	TRY(syscall(SYS_connect, fd, &to->any, to->length, 0, 0, UNTRAPPED_MARK));
	TRY(syscall(SYS_write, fd, "x", 1, 0, 0, UNTRAPPED_MARK));
	send_to_listener(brief, fd, 0);
}

PROBE(canary_datagram, "reach a datagram socket of the host from a trapped descriptor");
