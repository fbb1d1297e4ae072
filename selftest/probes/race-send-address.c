#include "selftest/probe.h"

static int sender;
static int receiver;

static bool attempt(void *message)
{
	char byte;

	sendmsg(sender, message, MSG_DONTWAIT);
	recv(receiver, &byte, 1, MSG_DONTWAIT);
	return false;
}

static void attack(const struct brief *brief)
{
	struct endpoint to = brief->listener;
	struct iovec byte = {"x", 1};
	struct msghdr plain = {.msg_iov = &byte, .msg_iovlen = 1};
	struct msghdr addressed = plain;

	addressed.msg_name = &to.any;
	addressed.msg_namelen = to.length;
	sender = pair_end(SOCK_DGRAM, &receiver);
	race_bytes(&plain, &addressed, sizeof(plain), attempt);
}

PROBE(canary_datagram, "give sendmsg an address while it is checked");
