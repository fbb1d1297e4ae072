#include "netstack-shim/receive_queue.h"

#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/scoped.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/options.h"

enum {
	/* The kernel lets fewer than this many messages into a socket of the usual size. */
	ENVELOPES_PER_SOCKET = 512,
	ENVELOPE_LIMIT = 1 << 18,
	HOPS = 64,
};

struct envelope {
	STAILQ_ENTRY(envelope) link;
	struct net_address from;
	struct in6_addr to;
	pid_t pid;
	size_t size;
};

union rights_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(NET_RIGHTS_LIMIT * sizeof(int))];
};

void net_rights_close(struct net_rights *rights)
{
	while (rights->count > 0)
		host_fd_close(&rights->fds[--rights->count]);
}

int native_receive(struct host_fd fd, struct iovec data, int flags, struct net_rights *rights)
{
	/* The guest's own options may put credentials and the like before the descriptors. */
	union {
		union rights_message rights;
		char bytes[sizeof(union rights_message) + 256];
	} control;
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = rights ? &control : NULL,
				 .msg_controllen = rights ? sizeof(control) : 0};
	ssize_t size =
		recvmsg(fd.raw, &message, flags | MSG_DONTWAIT | MSG_TRUNC | MSG_CMSG_CLOEXEC);

	if (size < 0)
		return last_error();
	for (struct cmsghdr *each = rights ? CMSG_FIRSTHDR(&message) : NULL; each;
	     each = CMSG_NXTHDR(&message, each)) {
		if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_RIGHTS) {
			rights->count = (each->cmsg_len - CMSG_LEN(0)) / sizeof(int);
			memcpy(rights->fds, CMSG_DATA(each), rights->count * sizeof(int));
		}
	}
	return (int)size;
}

static int native_send(struct host_fd fd, const struct letter *letter)
{
	size_t rights_size = letter->rights ? letter->rights->count * sizeof(int) : 0;
	struct iovec data = {(void *)letter->data, letter->size};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
	union rights_message control;

	if (rights_size > 0) {
		control = (union rights_message){{CMSG_LEN(rights_size), SOL_SOCKET, SCM_RIGHTS}};
		memcpy(CMSG_DATA(&control.header), letter->rights->fds, rights_size);
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(rights_size);
	}
	return sendmsg(fd.raw, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? last_error() : 0;
}

static void drop_first(struct net *net, struct datagrams *box)
{
	struct envelope *first = STAILQ_FIRST(&box->envelopes);

	STAILQ_REMOVE_HEAD(&box->envelopes, link);
	box->envelope_count--;
	box->envelope_bytes -= first->size;
	net->envelopes--;
	free(first);
}

void envelopes_free(struct net *net, struct socket *socket)
{
	while (socket->datagrams.envelope_count > 0)
		drop_first(net, &socket->datagrams);
}

static void drop_spent(struct net *net, struct socket *socket)
{
	struct datagrams *box = &socket->datagrams;
	size_t unread = box->envelope_bytes > 0 ? native_unread(socket->near) : 0;

	while (box->envelope_bytes > unread)
		drop_first(net, box);
}

int envelopes_deliver(struct net *net, struct socket *receiver, const struct letter *letter)
{
	struct datagrams *box = &receiver->datagrams;

	drop_spent(net, receiver);

	scoped_free struct envelope *envelope =
		net->envelopes < ENVELOPE_LIMIT ? malloc(sizeof(*envelope)) : NULL;
	int err = envelope ? native_send(receiver->far, letter) : -ENOBUFS;

	if (err < 0)
		return err;
	/* Empty messages leave no trace when read(2) takes them. */
	if (box->envelope_count == ENVELOPES_PER_SOCKET)
		drop_first(net, box);
	*envelope = (struct envelope){
		.from = letter->from, .to = letter->to, .pid = letter->pid, .size = letter->size};
	STAILQ_INSERT_TAIL(&box->envelopes, envelope, link);
	move_pointer(&envelope);
	box->envelope_count++;
	box->envelope_bytes += letter->size;
	net->envelopes++;
	socket_wake(net, receiver);
	return 0;
}

static void add_control(struct wire_writer *out, int level, int type, const void *data, size_t size)
{
	const struct cmsghdr header = {CMSG_LEN(size), level, type};

	wire_put_raw(out, &header, sizeof(header));
	wire_put_raw(out, data, size);
	wire_reserve(out, CMSG_SPACE(size) - CMSG_LEN(size));
}

static void describe_ip(const struct socket *socket, struct in6_addr to, struct wire_writer *out)
{
	const struct interface *interface = interface_of(to);
	const int *wanted = socket->options;
	const int index = interface ? interface->index : 0;
	const struct in_pktinfo v4 = {index, host_to_v4(to), host_to_v4(to)};
	const struct in6_pktinfo v6 = {to, (unsigned)index};

	if (wanted[OPTION_V6_PACKET_INFO])
		add_control(out, SOL_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
	if (host_is_v4(to) && wanted[OPTION_PACKET_INFO])
		add_control(out, SOL_IP, IP_PKTINFO, &v4, sizeof(v4));
	if (host_is_v4(to) && wanted[OPTION_RECEIVE_TTL])
		add_control(out, SOL_IP, IP_TTL, &(int){HOPS}, sizeof(int));
	if (host_is_v4(to) && wanted[OPTION_RECEIVE_TOS])
		add_control(out, SOL_IP, IP_TOS, &(uint8_t){0}, 1);
	if (!host_is_v4(to) && wanted[OPTION_RECEIVE_HOPS])
		add_control(out, SOL_IPV6, IPV6_HOPLIMIT, &(int){HOPS}, sizeof(int));
	if (!host_is_v4(to) && wanted[OPTION_RECEIVE_CLASS])
		add_control(out, SOL_IPV6, IPV6_TCLASS, &(int){0}, sizeof(int));
}

static void describe(const struct socket *socket, const struct envelope *envelope,
		     struct wire_writer *out)
{
	struct timeval now;

	if (socket->options[OPTION_TIMESTAMP] && gettimeofday(&now, NULL) == 0)
		add_control(out, SOL_SOCKET, SCM_TIMESTAMP, &now, sizeof(now));
	if (socket_is_ip(socket))
		describe_ip(socket, envelope->to, out);
	else if (native_option(socket->near, SO_PASSCRED))
		add_control(out, SOL_SOCKET, SCM_CREDENTIALS,
			    &(struct ucred){envelope->pid, getuid(), getgid()},
			    sizeof(struct ucred));
}

int envelopes_receive(struct net *net, struct socket *socket, struct net_incoming *message)
{
	struct datagrams *box = &socket->datagrams;

	drop_spent(net, socket);

	int size = native_receive(socket->near, (struct iovec){message->data, message->room},
				  message->flags & MSG_PEEK, message->rights);

	if (size < 0)
		return size;
	while (box->envelope_count > 0 && STAILQ_FIRST(&box->envelopes)->size != (size_t)size)
		drop_first(net, box);
	if (box->envelope_count == 0)
		return size;
	message->from = STAILQ_FIRST(&box->envelopes)->from;
	if (message->control)
		describe(socket, STAILQ_FIRST(&box->envelopes), message->control);
	if (!(message->flags & MSG_PEEK))
		drop_first(net, box);
	return size;
}
