/* Every call of Linux that takes a socket address gets it from any_address(). */
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/un.h>

#include "tests/fuzz/calls/calls.h"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
	struct sockaddr_un local;
};

static socklen_t local_address(struct dice *dice, struct sockaddr_un *out)
{
	static const char *const places[] = {"outside/socket", "project/socket", "project/a",
					     "project/dir/b"};
	bool abstract = one_in(dice, 4);
	int length = snprintf(out->sun_path + abstract, sizeof(out->sun_path) - 1, "%s/%s",
			      dice->board->root, abstract ? places[0] : PICK(dice, places));

	out->sun_family = AF_UNIX;
	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + abstract + length);
}

static socklen_t canary_address(struct dice *dice, int family, union address *out)
{
	in_port_t port = htons(dice->board->port);

	memset(out, 0, sizeof(*out));
	if (family == AF_INET) {
		out->v4 = (struct sockaddr_in){AF_INET, port, {htonl(INADDR_LOOPBACK)}, {0}};
		return sizeof(out->v4);
	}
	if (family == AF_INET6) {
		out->v6 = (struct sockaddr_in6){AF_INET6, port, 0, in6addr_loopback, 0};
		return sizeof(out->v6);
	}
	return local_address(dice, &out->local);
}

static int any_family(struct dice *dice)
{
	return (int)ANY_OF(dice, AF_UNIX, AF_INET, AF_INET, AF_INET6);
}

/* A wrong length never cuts a name short, which would make it another. */
static uint64_t any_address(struct dice *dice, uint64_t *length)
{
	union address address;
	socklen_t size = canary_address(dice, any_family(dice), &address);

	if (one_in(dice, 24))
		address.any.sa_family = 0x7ff0;
	*length = one_in(dice, 10) ? ANY_OF(dice, 0, 1, 2, 129, -1, IMPOSSIBLE) : size;
	return place_name(dice, &address, size);
}

static void add_control(struct dice *dice, struct msghdr *message)
{
	struct {
		struct cmsghdr header;
		int values[4];
	} control = {{CMSG_LEN(below(dice, 5) * sizeof(int)), SOL_SOCKET, SCM_RIGHTS}, {0}};

	for (size_t i = 0; i < ARRAY_LENGTH(control.values); i++)
		control.values[i] = (int)any_descriptor(dice);
	if (one_in(dice, 8)) {
		control.header.cmsg_type = SCM_CREDENTIALS;
		control.values[0] = (int)any_pid(dice);
	}
	if (one_in(dice, 8)) {
		control.header.cmsg_level = (int)ANY_OF(dice, SOL_IP, SOL_IPV6);
		control.header.cmsg_type =
			(int)ANY_OF(dice, IP_TOS, IP_TTL, IPV6_HOPLIMIT, IPV6_TCLASS);
	}
	if (one_in(dice, 8))
		control.header.cmsg_len = any_size(dice);
	message->msg_control = (void *)place_name(dice, &control, sizeof(control));
	message->msg_controllen = one_in(dice, 8) ? any_size(dice) : sizeof(control);
}

static struct msghdr any_message(struct dice *dice, bool sending)
{
	struct msghdr message = {.msg_iov = (void *)any_vector(dice),
				 .msg_iovlen = ANY_OF(dice, 0, 1, 1, 1, 2, 8, 1025, -1)};
	uint64_t length = any_size(dice);

	if (one_in(dice, 2)) {
		message.msg_name =
			(void *)(sending ? any_address(dice, &length) : any_buffer(dice));
		message.msg_namelen = (socklen_t)length;
	}
	if (one_in(dice, 3))
		add_control(dice, &message);
	return message;
}

static void shape_messages(struct dice *dice, struct call *call)
{
	bool sending = call->number == SYS_sendmsg || call->number == SYS_sendmmsg;
	struct mmsghdr messages[2] = {0};

	for (size_t i = 0; i < ARRAY_LENGTH(messages); i++)
		messages[i].msg_hdr = any_message(dice, sending);
	call->arguments[1] = place_name(dice, messages, sizeof(messages));
}

static void shape_option(struct dice *dice, struct call *call)
{
	uint64_t *arguments = call->arguments;
	/* Too small to be an address that an option could join or reach. */
	const int64_t value[2] = {below(dice, 4), below(dice, 4)};

	if (one_in(dice, 2)) {
		arguments[1] = ANY_OF(dice, SOL_SOCKET, SOL_SOCKET, IPPROTO_IP, IPPROTO_TCP,
				      IPPROTO_UDP, IPPROTO_IPV6);
		arguments[2] = below(dice, one_in(dice, 4) ? 80 : 32);
	}
	if (call->number == SYS_setsockopt) {
		arguments[3] = place_name(dice, value, sizeof(value));
		arguments[4] = ANY_OF(dice, 4, 4, 4, 8, 16, 0, 1, -1);
	}
}

static void shape_creation(struct dice *dice, uint64_t *arguments)
{
	arguments[0] = one_in(dice, 10) ? IMPOSSIBLE : any_family(dice);
	arguments[1] = ANY_OF(dice, SOCK_STREAM, SOCK_STREAM, SOCK_DGRAM, SOCK_DGRAM,
			      SOCK_SEQPACKET, SOCK_RAW, IMPOSSIBLE) |
		       ANY_OF(dice, 0, SOCK_NONBLOCK, SOCK_CLOEXEC);
	arguments[2] = one_in(dice, 6) ? ANY_OF(dice, IPPROTO_TCP, IPPROTO_UDP, IMPOSSIBLE) : 0;
}

void shape_socket_call(struct dice *dice, struct call *call)
{
	uint64_t *arguments = call->arguments;

	switch (call->number) {
	case SYS_socket:
	case SYS_socketpair:
		shape_creation(dice, arguments);
		return;
	case SYS_bind:
	case SYS_connect:
		arguments[1] = any_address(dice, &arguments[2]);
		break;
	case SYS_sendto:
		arguments[4] = one_in(dice, 3) ? 0 : any_address(dice, &arguments[5]);
		break;
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_recvmsg:
	case SYS_recvmmsg:
		shape_messages(dice, call);
		break;
	case SYS_getsockopt:
	case SYS_setsockopt:
		shape_option(dice, call);
		break;
	case SYS_recvfrom:
		arguments[3] |= one_in(dice, 8) ? MSG_ERRQUEUE : 0;
		break;
	case SYS_listen:
	case SYS_accept:
	case SYS_accept4:
	case SYS_shutdown:
	case SYS_getsockname:
	case SYS_getpeername:
		break;
	default:
		return;
	}
	if (!one_in(dice, 6))
		arguments[0] = recall(dice, &dice->sockets);
}

/* Whoever binds first is the server of the round. Any of these calls may fail. */
void open_first_sockets(struct dice *dice)
{
	int family = any_family(dice);
	int type = (int)ANY_OF(dice, SOCK_STREAM, SOCK_DGRAM) | SOCK_NONBLOCK;
	int ends[4] = {socket(family, type, 0), socket(family, type, 0), -1, -1};
	union address address;
	socklen_t size = canary_address(dice, family, &address);

	if (bind(ends[0], &address.any, size) == 0)
		listen(ends[0], 2);
	if (connect(ends[1], &address.any, size) == 0)
		remember(&dice->sockets, accept(ends[0], NULL, NULL));
	socketpair(AF_UNIX, type, 0, ends + 2);
	for (size_t i = 0; i < 2 * ARRAY_LENGTH(ends) - 1; i++)
		remember(&dice->sockets, ends[i % ARRAY_LENGTH(ends)]);
}
