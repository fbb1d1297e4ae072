#include "netstack-shim/options.h"

#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/time.h>

#include "base/scoped.h"
#include "netstack-shim/connect.h"
#include "netstack-shim/facts.h"
#include "netstack-shim/gc.h"

/* Each takes a value from 1 to `most`. The emulator deals with any other. */
static const struct {
	int name;
	int index;
	int most;
} frequent_tcp_options[] = {
	{TCP_NODELAY, OPTION_NO_DELAY, 1},
	{TCP_KEEPIDLE, OPTION_KEEP_IDLE, INT16_MAX},
	{TCP_KEEPINTVL, OPTION_KEEP_INTERVAL, INT16_MAX},
	{TCP_KEEPCNT, OPTION_KEEP_COUNT, INT8_MAX},
};

void options_inherit(const struct socket *from, struct host_fd to)
{
	static const int of_tcp[] = {SO_KEEPALIVE, SO_REUSEADDR, SO_LINGER,
				     SO_RCVTIMEO,  SO_SNDTIMEO,	 0};
	static const int of_unix[] = {SO_PASSCRED, 0};

	for (const int *name = socket_is_ip(from) ? of_tcp : of_unix; *name; name++) {
		struct timeval value = {0}; /* the largest of them */
		socklen_t size = sizeof(value);

		if (getsockopt(from->near.raw, SOL_SOCKET, *name, &value, &size) == 0 &&
		    timerisset(&value))
			setsockopt(to.raw, SOL_SOCKET, *name, &value, size);
	}
}

static int answer_int(struct net_option *option, int value)
{
	memcpy(option->value, &value, sizeof(value));
	option->size = sizeof(value);
	return 0;
}

static int answer_error(struct socket *socket, struct net_option *option)
{
	connect_catch_up(socket);
	if (socket->error)
		return answer_int(option, -socket_take_error(socket));
	/* The kernel knows of a reset, but the one after a failed connect is not the guest's. */
	return socket->state == SOCKET_FAILED ? answer_int(option, 0) : CALL_CONTINUE;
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
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;
	const int of_socket = option->level == SOL_SOCKET ? option->name : -1;

	if (!socket)
		return call.error ?: check_native(option, true);
	if (of_socket == SO_ERROR)
		return answer_error(socket, option);
	if (of_socket == SO_TYPE)
		return answer_int(option, socket->kind.type);
	if (of_socket == SO_SNDBUF)
		return socket->send_buffer ? answer_int(option, socket->send_buffer)
					   : CALL_CONTINUE;
	gc_note_hang_ups();

	struct socket_question question = {.option = *option};
	const int err = facts_ask(socket, SOCKET_GET_OPTION, &question);

	*option = question.option;
	return err;
}

/* While the kernel's buffer has a size of our choosing, the guest's is only noted. */
static int set_send_buffer(struct socket *socket, unsigned size)
{
	if (socket->send_buffer)
		socket->send_buffer = MAX(2 * (int)MIN(size, INT_MAX / 2), LEAST_SEND_BUFFER);
	else if (socket_has_datagrams(socket) && socket->held) /* no write may pass the limit */
		native_set_option(socket->near, SO_SNDBUF, (int)MIN(size, NET_DATAGRAM_LIMIT / 2));
	else
		return CALL_CONTINUE;
	return 0;
}

int net_set_option(struct net_caller caller, int fd, const struct net_option *option)
{
	scoped_call call = call_begin(caller, fd);
	struct socket *socket = call.socket;
	const bool is_int = option->size >= sizeof(int);
	int value;

	if (!socket)
		return call.error ?: check_native(option, false);
	memcpy(&value, option->value, sizeof(value));
	if (option->level == SOL_SOCKET && option->name == SO_SNDBUF)
		return is_int ? set_send_buffer(socket, (unsigned)value) : -EINVAL;
	for (size_t i = 0; i < ARRAY_LENGTH(frequent_tcp_options) && is_int; i++) {
		if (socket->kind.protocol == IPPROTO_TCP && option->level == SOL_TCP &&
		    option->name == frequent_tcp_options[i].name && value > 0 &&
		    value <= frequent_tcp_options[i].most) {
			socket->options.value[frequent_tcp_options[i].index] = value;
			return 0;
		}
	}

	struct socket_question question = {.option = *option};
	const int err = facts_ask(socket, SOCKET_SET_OPTION, &question);

	socket->options = question.options;
	return err;
}
