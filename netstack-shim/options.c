#include "netstack-shim/options.h"

#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "netstack-shim/connect.h"
#include "netstack-shim/facts.h"
#include "netstack-shim/gc.h"
#include "netstack-shim/groups.h"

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
	{SOL_SOCKET, SO_OOBINLINE, SWITCH},
	{SOL_SOCKET, SO_DONTROUTE, SWITCH},
	{SOL_SOCKET, SO_PRIORITY, 0, 0, 6},
	{SOL_TCP, TCP_NODELAY, SWITCH},
	{SOL_TCP, TCP_CORK, SWITCH},
	{SOL_TCP, TCP_QUICKACK, 1, 0, 0},
	{SOL_TCP, TCP_MAXSEG, 536, 0, 32767},
	{SOL_TCP, TCP_KEEPIDLE, 7200, 1, 32767},
	{SOL_TCP, TCP_KEEPINTVL, 75, 1, 32767},
	{SOL_TCP, TCP_KEEPCNT, 9, 1, 127},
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

void options_init(struct socket *socket)
{
	for (size_t i = 0; i < ARRAY_LENGTH(remembered); i++)
		socket->options[i] = remembered[i].initial;
}

static void copy_native(struct host_fd to, struct host_fd from, int name)
{
	static const uint8_t unset[sizeof(struct timeval)];
	uint8_t value[sizeof(unset)] = {0};
	socklen_t size = sizeof(value);

	if (getsockopt(from.raw, SOL_SOCKET, name, value, &size) == 0 &&
	    memcmp(value, unset, sizeof(value)) != 0)
		setsockopt(to.raw, SOL_SOCKET, name, value, size);
}

void options_copy_native(struct host_fd to, struct host_fd from)
{
	static const int of_tcp[] = {SO_KEEPALIVE, SO_REUSEADDR, SO_LINGER, SO_RCVTIMEO,
				     SO_SNDTIMEO};

	for (size_t i = 0; i < ARRAY_LENGTH(of_tcp); i++)
		copy_native(to, from, of_tcp[i]);
}

void options_inherit(struct socket *server, const struct socket *listener)
{
	if (!socket_is_ip(listener)) {
		copy_native(server->near, listener->near, SO_PASSCRED);
		return;
	}
	memcpy(server->options, listener->options, sizeof(server->options));
	options_copy_native(server->near, listener->near);
	native_set_option(server->near, SO_SNDBUF, listener->send_buffer / 2);
}

static bool has_level(const struct socket *socket, int level)
{
	switch (level) {
	case SOL_SOCKET:
		return true;
	case SOL_IP:
		return socket_is_ip(socket);
	case SOL_IPV6:
		return socket->kind.family == AF_INET6;
	case SOL_TCP:
		return socket->kind.protocol == IPPROTO_TCP;
	default:
		return level == SOL_NETLINK && socket->kind.family == AF_NETLINK;
	}
}

/* Returns its index. */
static int find_remembered(const struct socket *socket, const struct net_option *option)
{
	if (!has_level(socket, option->level))
		return socket->kind.family == AF_UNIX ? -EOPNOTSUPP : -ENOPROTOOPT;
	for (size_t i = 0; i < ARRAY_LENGTH(remembered); i++) {
		if (remembered[i].level == option->level && remembered[i].name == option->name)
			return (int)i;
	}
	return -ENOPROTOOPT;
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

static int answer_credentials(const struct socket *socket, struct net_option *option)
{
	pid_t pid = socket->state == SOCKET_LISTENING ? socket->pid : socket->peer_pid;
	bool has_peer =
		socket->kind.family == AF_UNIX && (pid || socket->state == SOCKET_CONNECTED);
	const struct ucred peer = {pid, getuid(), getgid()};
	const struct ucred nobody = {0, (uid_t)-1, (gid_t)-1};

	return answer(option, has_peer ? &peer : &nobody, sizeof(peer));
}

/* The figures are those of a new connection on the loopback. */
static int answer_tcp_info(const struct socket *socket, struct net_option *option)
{
	struct tcp_info info;

	memset(&info, 0, sizeof(info));
	gc_note_hang_ups();
	info.tcpi_state = socket_tcp_state(socket);
	info.tcpi_unacked = socket->listening.ready_count;
	info.tcpi_sacked = socket->listening.backlog;
	info.tcpi_snd_cwnd = 10;
	if (socket->state == SOCKET_CONNECTED) {
		info.tcpi_snd_mss = info.tcpi_advmss = 32768;
		info.tcpi_pmtu = 65535;
		info.tcpi_rtt = info.tcpi_rttvar = 20;
		info.tcpi_rto = 200000;
	}
	return answer(option, &info, sizeof(info));
}

static int answer_error(struct socket *socket, struct net_option *option)
{
	connect_catch_up(socket);
	if (socket->error)
		return answer_int(option, -socket_take_error(socket));
	/* The kernel knows of a reset, but the one after a failed connect is not the guest's. */
	return socket->state == SOCKET_FAILED ? answer_int(option, 0) : CALL_CONTINUE;
}

static int get_of_socket(struct socket *socket, struct net_option *option)
{
	switch (option->name) {
	case SO_TYPE:
		return answer_int(option, socket->kind.type);
	case SO_DOMAIN:
		return answer_int(option, socket->kind.family);
	case SO_PROTOCOL:
		return answer_int(option, socket->kind.protocol);
	case SO_ACCEPTCONN:
		return answer_int(option, socket->state == SOCKET_LISTENING);
	case SO_ERROR:
		return answer_error(socket, option);
	case SO_BINDTODEVICE:
		return answer(option, "", 0);
	case SO_PEERCRED:
		return answer_credentials(socket, option);
	case SO_SNDBUF:
		return socket->send_buffer ? answer_int(option, socket->send_buffer)
					   : CALL_CONTINUE;
	default:
		return -ENOPROTOOPT;
	}
}

/* What the kernel may be asked of a socket that has no record. */
static int check_native(const struct net_option *option, bool to_read)
{
	static const int readable[] = {SO_TYPE,	      SO_DOMAIN, SO_PROTOCOL,
				       SO_ACCEPTCONN, SO_ERROR,	 SO_PEERCRED};

	if (option->level != SOL_SOCKET)
		return -EOPNOTSUPP;
	for (size_t i = 0; i < ARRAY_LENGTH(readable) && to_read; i++) {
		if (option->name == readable[i])
			return CALL_CONTINUE;
	}
	return option->name == SO_SNDBUF ? CALL_CONTINUE : -ENOPROTOOPT;
}

int net_get_option(struct net_caller caller, int fd, struct net_option *option)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int index = call_find(&call, fd, &socket);

	if (index < 0)
		return index == CALL_CONTINUE ? check_native(option, true) : index;
	index = find_remembered(socket, option);
	if (index >= 0)
		return answer_int(option, socket->options[index]);
	if (!has_level(socket, option->level))
		return socket->kind.family == AF_INET ? -EOPNOTSUPP : index;
	if (is(option, SOL_TCP, TCP_CONGESTION))
		return answer(option, "cubic", sizeof("cubic"));
	if (is(option, SOL_TCP, TCP_INFO))
		return answer_tcp_info(socket, option);
	if (is(option, SOL_IP, IP_OPTIONS))
		return answer(option, "", 0);
	return option->level == SOL_SOCKET ? get_of_socket(socket, option) : index;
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

/* A larger buffer would let the filler go unnoticed, so the change waits. */
static int set_send_buffer(struct socket *socket, const struct net_option *option)
{
	int size;

	if (!socket->send_buffer)
		return CALL_CONTINUE;
	if (int_of(option, &size) < 0)
		return -EINVAL;
	socket->send_buffer = (unsigned)size > INT_MAX / 2 ? INT_MAX - 1 : 2 * (size ? size : 1);
	return 0;
}

static int remember(struct socket *socket, int index, const struct net_option *option)
{
	const struct remembered *row = &remembered[index];
	int value;

	if (int_of(option, &value) < 0 || (row->most && (value < row->least || value > row->most)))
		return -EINVAL;
	if (index == OPTION_V6_ONLY && socket->binding.bound)
		return -EINVAL;
	socket->options[index] = row->most ? value : value != 0;
	return 0;
}

int net_set_option(struct net_caller caller, int fd, const struct net_option *option)
{
	scoped_call call = call_begin(caller);
	struct socket *socket;
	int index = call_find(&call, fd, &socket);

	if (index < 0)
		return index == CALL_CONTINUE ? check_native(option, false) : index;
	if (is(option, SOL_SOCKET, SO_SNDBUF))
		return set_send_buffer(socket, option);
	index = find_remembered(socket, option);
	if (index < 0 && has_level(socket, option->level))
		return is(option, SOL_TCP, TCP_CONGESTION) ? 0 : groups_set_option(socket, option);
	return index < 0 ? index : remember(socket, index, option);
}
