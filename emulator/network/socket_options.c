#include "emulator/network/socket_options.h"

#include <errno.h>
#include <limits.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "emulator/network/sockets.h"

struct remembered {
	int level;
	int name;
	int initial;
	int least;
	int most; /* 0 for a switch */
};

#define SWITCH 0, 0, 0

static const struct remembered remembered[] = {
	[OPTION_REUSE_PORT] = {SOL_SOCKET, SO_REUSEPORT, SWITCH},
	[OPTION_TIMESTAMP] = {SOL_SOCKET, SO_TIMESTAMP, SWITCH},
	[OPTION_V6_ONLY] = {SOL_IPV6, IPV6_V6ONLY, SWITCH},
	[OPTION_PACKET_INFO] = {SOL_IP, IP_PKTINFO, SWITCH},
	[OPTION_RECEIVE_TTL] = {SOL_IP, IP_RECVTTL, SWITCH},
	[OPTION_RECEIVE_TOS] = {SOL_IP, IP_RECVTOS, SWITCH},
	[OPTION_V6_PACKET_INFO] = {SOL_IPV6, IPV6_RECVPKTINFO, SWITCH},
	[OPTION_RECEIVE_HOPS] = {SOL_IPV6, IPV6_RECVHOPLIMIT, SWITCH},
	[OPTION_RECEIVE_CLASS] = {SOL_IPV6, IPV6_RECVTCLASS, SWITCH},
	[OPTION_BROADCAST] = {SOL_SOCKET, SO_BROADCAST, SWITCH},
	[OPTION_TOS] = {SOL_IP, IP_TOS, 0, INT_MIN, INT_MAX},
	[OPTION_TTL] = {SOL_IP, IP_TTL, 64, 1, 255},
	[OPTION_CLASS] = {SOL_IPV6, IPV6_TCLASS, 0, -1, 255},
	[OPTION_HOPS] = {SOL_IPV6, IPV6_UNICAST_HOPS, 64, -1, 255},
	[OPTION_ERRORS] = {SOL_IP, IP_RECVERR, SWITCH},
	[OPTION_V6_ERRORS] = {SOL_IPV6, IPV6_RECVERR, SWITCH},
	[OPTION_NO_DELAY] = {SOL_TCP, TCP_NODELAY, SWITCH},
	[OPTION_KEEP_IDLE] = {SOL_TCP, TCP_KEEPIDLE, 7200, 1, 32767},
	[OPTION_KEEP_INTERVAL] = {SOL_TCP, TCP_KEEPINTVL, 75, 1, 32767},
	[OPTION_KEEP_COUNT] = {SOL_TCP, TCP_KEEPCNT, 9, 1, 127},
	[NAMED_OPTIONS] = {SOL_SOCKET, SO_OOBINLINE, SWITCH},
	{SOL_SOCKET, SO_DONTROUTE, SWITCH},
	{SOL_SOCKET, SO_PRIORITY, 0, 0, 6},
	{SOL_TCP, TCP_CORK, SWITCH},
	{SOL_TCP, TCP_QUICKACK, 1, 0, 0},
	{SOL_TCP, TCP_MAXSEG, 536, 0, 32767},
	{SOL_TCP, TCP_SYNCNT, 6, 1, 127},
	{SOL_TCP, TCP_LINGER2, 60, INT_MIN, INT_MAX},
	{SOL_TCP, TCP_DEFER_ACCEPT, 0, INT_MIN, INT_MAX},
	{SOL_TCP, TCP_WINDOW_CLAMP, 0, 0, INT_MAX},
	{SOL_TCP, TCP_USER_TIMEOUT, 0, 0, INT_MAX},
	{SOL_TCP, TCP_FASTOPEN, 0, 0, INT_MAX},
	{SOL_TCP, TCP_NOTSENT_LOWAT, 0, INT_MIN, INT_MAX},
	{SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT},
	{SOL_TCP, TCP_FASTOPEN_CONNECT, SWITCH},
	{SOL_TCP, TCP_THIN_LINEAR_TIMEOUTS, SWITCH},
	{SOL_SOCKET, SO_INCOMING_CPU, -1, INT_MIN, INT_MAX},
	{SOL_SOCKET, SO_MAX_PACING_RATE, -1, INT_MIN, INT_MAX},
	{SOL_IP, IP_MULTICAST_IF, 0, INT_MIN, INT_MAX},
	{SOL_NETLINK, NETLINK_GET_STRICT_CHK, SWITCH},
	{SOL_IP, IP_FREEBIND, SWITCH},
	{SOL_IP, IP_BIND_ADDRESS_NO_PORT, SWITCH},
	{SOL_IP, IP_MULTICAST_TTL, 1, 0, 255},
	{SOL_IP, IP_MULTICAST_LOOP, 1, 0, 0},
	{SOL_IP, IP_MULTICAST_ALL, 1, 0, 0},
	{SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_WANT, 0, IPV6_PMTUDISC_OMIT},
	{SOL_IPV6, IPV6_DONTFRAG, SWITCH},
	{SOL_IPV6, IPV6_MULTICAST_HOPS, 1, -1, 255},
	{SOL_IPV6, IPV6_MULTICAST_LOOP, 1, 0, 0},
	{SOL_IPV6, IPV6_MULTICAST_ALL, 1, 0, 0},
	{SOL_IPV6, IPV6_MULTICAST_IF, 0, 0, INT_MAX},
	{SOL_NETLINK, NETLINK_EXT_ACK, SWITCH},
	{SOL_NETLINK, NETLINK_CAP_ACK, SWITCH},
	{SOL_NETLINK, NETLINK_PKTINFO, SWITCH},
};
_Static_assert(ARRAY_LENGTH(remembered) == REMEMBERED_OPTIONS, "a socket has room for each");

static bool has_level(struct net_kind kind, int level)
{
	switch (level) {
	case SOL_SOCKET:
		return true;
	case SOL_IP:
		return kind.family == AF_INET || kind.family == AF_INET6;
	case SOL_IPV6:
		return kind.family == AF_INET6;
	case SOL_TCP:
		return kind.protocol == IPPROTO_TCP;
	default:
		return level == SOL_NETLINK && kind.family == AF_NETLINK;
	}
}

static bool is(const struct net_option *option, int level, int name)
{
	return option->level == level && option->name == name;
}

static int answer(struct net_option *option, const void *value, size_t size)
{
	memcpy(option->value, value, size);
	option->size = size;
	return 0;
}

static int answer_int(struct net_option *option, int value)
{
	return answer(option, &value, sizeof(value));
}

/* Returns its index, or -1. */
static int find_remembered(const struct net_option *option)
{
	for (size_t i = 0; i < ARRAY_LENGTH(remembered); i++) {
		if (is(option, remembered[i].level, remembered[i].name))
			return (int)i;
	}
	return -1;
}

static int answer_credentials(const struct socket_fact *socket, struct net_option *option)
{
	pid_t pid = socket->state == SOCKET_LISTENING ? socket->pid : socket->peer_pid;
	bool has_peer =
		socket->kind.family == AF_UNIX && (pid || socket->state == SOCKET_CONNECTED);
	const struct owner ids = socket->state == SOCKET_LISTENING ? socket->ids : socket->peer_ids;
	const struct ucred peer = {pid, ids.uid, ids.gid};
	const struct ucred nobody = {0, (uid_t)-1, (gid_t)-1};

	return answer(option, has_peer ? &peer : &nobody, sizeof(peer));
}

/* The figures are those of a new connection on the loopback. */
static int answer_tcp_info(const struct socket_fact *socket, struct net_option *option)
{
	struct tcp_info info;

	memset(&info, 0, sizeof(info));
	info.tcpi_state = sockets_tcp_state(socket);
	info.tcpi_unacked = socket->waiting;
	info.tcpi_sacked = socket->backlog;
	info.tcpi_snd_cwnd = 10;
	if (socket->state == SOCKET_CONNECTED) {
		info.tcpi_snd_mss = info.tcpi_advmss = 32768;
		info.tcpi_pmtu = 65535;
		info.tcpi_rtt = info.tcpi_rttvar = 20;
		info.tcpi_rto = 200000;
	}
	return answer(option, &info, sizeof(info));
}

static int get_of_socket(const struct socket_fact *socket, struct net_option *option)
{
	switch (option->name) {
	case SO_DOMAIN:
		return answer_int(option, socket->kind.family);
	case SO_PROTOCOL:
		return answer_int(option, socket->kind.protocol);
	case SO_ACCEPTCONN:
		return answer_int(option, socket->state == SOCKET_LISTENING);
	case SO_BINDTODEVICE:
		return answer(option, "", 0);
	case SO_PEERCRED:
		return answer_credentials(socket, option);
	default:
		return -ENOPROTOOPT;
	}
}

int socket_options_get(struct socket_question *question)
{
	const struct socket_fact *socket = &question->socket;
	struct net_option *option = &question->option;
	const int index = find_remembered(option);

	if (!has_level(socket->kind, option->level))
		return socket->kind.family == AF_UNIX || socket->kind.family == AF_INET
			       ? -EOPNOTSUPP
			       : -ENOPROTOOPT;
	if (index >= 0) {
		const int value = question->options.value[index] ?: remembered[index].initial;

		return answer_int(option, value == EXPLICIT_ZERO ? 0 : value);
	}
	if (is(option, SOL_TCP, TCP_CONGESTION))
		return answer(option, "cubic", sizeof("cubic"));
	if (is(option, SOL_TCP, TCP_INFO))
		return answer_tcp_info(socket, option);
	if (is(option, SOL_IP, IP_OPTIONS))
		return answer(option, "", 0);
	return option->level == SOL_SOCKET ? get_of_socket(socket, option) : -ENOPROTOOPT;
}

static int int_of(const struct net_option *option, int *out)
{
	if (option->size >= sizeof(int))
		memcpy(out, option->value, sizeof(int));
	else if (option->level == SOL_IP && option->size > 0)
		*out = option->value[0];
	else
		return -EINVAL;
	return 0;
}

static int remember(struct socket_question *question, int index)
{
	const struct remembered *row = &remembered[index];
	int value;

	if (int_of(&question->option, &value) < 0 ||
	    (row->most && (value < row->least || value > row->most)))
		return -EINVAL;
	if (index == OPTION_V6_ONLY && sockets_port_of(&question->socket.name) != 0)
		return -EINVAL;
	if (value == 0)
		question->options.value[index] = row->initial ? EXPLICIT_ZERO : 0;
	else
		question->options.value[index] = row->most ? value : 1;
	return 0;
}

static bool replace_group(struct socket_options *options, struct in6_addr from, struct in6_addr to)
{
	for (size_t i = 0; i < GROUP_LIMIT; i++) {
		if (IN6_ARE_ADDR_EQUAL(&options->groups[i], &from)) {
			options->groups[i] = to;
			return true;
		}
	}
	return false;
}

/* Programs join once for each interface. All of them lead to the same place here. */
static int join_or_leave(struct socket_options *options, const struct net_option *option)
{
	const bool is_v4 = option->level == SOL_IP;
	struct in6_addr group = {.s6_addr32 = {0, 0, htonl(0xffff)}};

	memcpy(is_v4 ? &group.s6_addr32[3] : group.s6_addr32, option->value,
	       is_v4 ? sizeof(in_addr_t) : sizeof(group));
	if (option->size < (is_v4 ? sizeof(struct ip_mreq) : sizeof(struct ipv6_mreq)) ||
	    !(IN6_IS_ADDR_V4MAPPED(&group) ? IN_MULTICAST(ntohl(group.s6_addr32[3]))
					   : IN6_IS_ADDR_MULTICAST(&group)))
		return -EINVAL;
	if (option->name == (is_v4 ? IP_ADD_MEMBERSHIP : IPV6_JOIN_GROUP))
		return replace_group(options, in6addr_any, group) ? 0 : -ENOBUFS;
	return replace_group(options, group, in6addr_any) ? 0 : -EADDRNOTAVAIL;
}

int socket_options_set(struct socket_question *question)
{
	const struct net_option *option = &question->option;
	const int index = find_remembered(option);

	if (!has_level(question->socket.kind, option->level))
		return question->socket.kind.family == AF_UNIX ? -EOPNOTSUPP : -ENOPROTOOPT;
	if (index >= 0)
		return remember(question, index);
	if (is(option, SOL_IP, IP_ADD_MEMBERSHIP) || is(option, SOL_IP, IP_DROP_MEMBERSHIP) ||
	    is(option, SOL_IPV6, IPV6_JOIN_GROUP) || is(option, SOL_IPV6, IPV6_LEAVE_GROUP))
		return join_or_leave(&question->options, option);
	return is(option, SOL_TCP, TCP_CONGESTION) ? 0 : -ENOPROTOOPT;
}
