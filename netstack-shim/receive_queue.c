#include "netstack-shim/receive_queue.h"

#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/scoped.h"
#include "netstack-shim/interfaces.h"
#include "netstack-shim/options.h"
#include "protocol/loader.h"

enum {
	/* The kernel lets fewer than this many messages into a socket of the usual size. */
	HEADERS_PER_SOCKET = 512,
	HEADER_LIMIT = 1 << 18,
	QUOTED_BYTES = 520, /* what an ICMP message has room for */
};

struct datagram_header {
	STAILQ_ENTRY(datagram_header) link;
	struct net_address from;
	struct in6_addr to;
	pid_t pid;
	size_t size;
	struct net_marks marks;
};

struct refusal {
	struct net_endpoint to;
	size_t size;
	char data[QUOTED_BYTES];
};

static size_t all_headers;

int native_receive(struct host_fd fd, struct iovec data, int flags, struct passed_fds *rights)
{
	return (int)seqpacket_receive(fd, data.iov_base, data.iov_len, rights,
				      flags | MSG_DONTWAIT | MSG_TRUNC);
}

static void drop_first(struct datagrams *queue)
{
	struct datagram_header *first = STAILQ_FIRST(&queue->headers);

	STAILQ_REMOVE_HEAD(&queue->headers, link);
	queue->header_count--;
	queue->queued_bytes -= first->size;
	all_headers--;
	free(first);
}

void receive_queue_free(struct socket *socket)
{
	while (socket->datagrams.header_count > 0)
		drop_first(&socket->datagrams);
	free(socket->datagrams.refusal);
}

static void drop_consumed(struct socket *socket)
{
	struct datagrams *queue = &socket->datagrams;
	size_t unread = queue->queued_bytes > 0 ? native_unread(socket->near) : 0;

	while (queue->queued_bytes > unread)
		drop_first(queue);
}

int receive_queue_put(struct socket *receiver, const struct datagram *datagram)
{
	struct datagrams *queue = &receiver->datagrams;

	drop_consumed(receiver);

	scoped_free struct datagram_header *header =
		all_headers < HEADER_LIMIT ? malloc(sizeof(*header)) : NULL;
	int err = header ? seqpacket_send(receiver->far, datagram->data, datagram->size,
					  datagram->rights, MSG_DONTWAIT)
			 : -ENOBUFS;

	if (err < 0)
		return err;
	/* Empty messages leave no trace when read(2) takes them. */
	if (queue->header_count == HEADERS_PER_SOCKET)
		drop_first(queue);
	*header = (struct datagram_header){.from = datagram->from,
					   .to = datagram->to,
					   .pid = datagram->pid,
					   .size = datagram->size,
					   .marks = datagram->marks};
	STAILQ_INSERT_TAIL(&queue->headers, header, link);
	move_pointer(&header);
	queue->header_count++;
	queue->queued_bytes += datagram->size;
	all_headers++;
	call_wake(receiver);
	return 0;
}

void net_control_add(struct net_control *out, int level, int type, const void *data, size_t size)
{
	const size_t left = out->room - out->size;
	const struct cmsghdr header = {MIN(CMSG_LEN(size), left), level, type};

	out->is_cut |= header.cmsg_len < CMSG_LEN(size);
	if (left < sizeof(header))
		return;
	memcpy(out->bytes + out->size, &header, sizeof(header));
	memcpy(out->bytes + out->size + sizeof(header), data, header.cmsg_len - sizeof(header));
	out->size += MIN(CMSG_SPACE(size), left);
}

static void describe_ip(const struct socket *socket, const struct datagram_header *header,
			struct net_control *out)
{
	const struct in6_addr to = header->to;
	const struct net_marks marks = header->marks;
	const struct interface *interface = interface_of(to);
	const int *wanted = socket->options;
	const int index = interface ? interface->index : 0;
	const struct in_pktinfo v4 = {index, {htonl(host_to_v4(to))}, {htonl(host_to_v4(to))}};
	const struct in6_pktinfo v6 = {to, (unsigned)index};

	if (wanted[OPTION_V6_PACKET_INFO])
		net_control_add(out, SOL_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
	if (host_is_v4(to) && wanted[OPTION_PACKET_INFO])
		net_control_add(out, SOL_IP, IP_PKTINFO, &v4, sizeof(v4));
	if (host_is_v4(to) && wanted[OPTION_RECEIVE_TTL])
		net_control_add(out, SOL_IP, IP_TTL, &marks.hops, sizeof(int));
	if (host_is_v4(to) && wanted[OPTION_RECEIVE_TOS])
		net_control_add(out, SOL_IP, IP_TOS, &(uint8_t){(uint8_t)marks.traffic_class}, 1);
	if (!host_is_v4(to) && wanted[OPTION_RECEIVE_HOPS])
		net_control_add(out, SOL_IPV6, IPV6_HOPLIMIT, &marks.hops, sizeof(int));
	if (!host_is_v4(to) && wanted[OPTION_RECEIVE_CLASS])
		net_control_add(out, SOL_IPV6, IPV6_TCLASS, &marks.traffic_class, sizeof(int));
}

static void describe(const struct socket *socket, const struct datagram_header *header,
		     struct net_control *out)
{
	struct timeval now;

	if (socket->options[OPTION_TIMESTAMP] && gettimeofday(&now, NULL) == 0)
		net_control_add(out, SOL_SOCKET, SCM_TIMESTAMP, &now, sizeof(now));
	if (socket_is_ip(socket))
		describe_ip(socket, header, out);
	else if (native_option(socket->near, SO_PASSCRED))
		net_control_add(out, SOL_SOCKET, SCM_CREDENTIALS,
				&(struct ucred){header->pid, getuid(), getgid()},
				sizeof(struct ucred));
}

int receive_queue_take(struct socket *socket, struct net_incoming *message)
{
	struct datagrams *queue = &socket->datagrams;

	drop_consumed(socket);

	int size = native_receive(socket->near, (struct iovec){message->data, message->room},
				  message->flags & MSG_PEEK, message->rights);

	if (size < 0)
		return size;
	while (queue->header_count > 0 && STAILQ_FIRST(&queue->headers)->size != (size_t)size)
		drop_first(queue);
	if (queue->header_count == 0)
		return size;
	message->from = STAILQ_FIRST(&queue->headers)->from;
	if (message->control)
		describe(socket, STAILQ_FIRST(&queue->headers), message->control);
	if (!(message->flags & MSG_PEEK))
		drop_first(queue);
	return size;
}

void receive_queue_refuse(struct socket *sender, struct net_endpoint to,
			  const struct datagram *datagram)
{
	struct datagrams *queue = &sender->datagrams;
	const bool queues =
		sender->options[host_is_v4(to.address) ? OPTION_ERRORS : OPTION_V6_ERRORS];

	if (!queues && (sender->state != SOCKET_CONNECTED ||
			!endpoint_equal(to, address_endpoint(&sender->peer))))
		return;
	if (queues && !queue->refusal && (queue->refusal = malloc(sizeof(*queue->refusal)))) {
		*queue->refusal =
			(struct refusal){.to = to, .size = MIN(datagram->size, QUOTED_BYTES)};
		memcpy(queue->refusal->data, datagram->data, queue->refusal->size);
	}
	sender->error = ECONNREFUSED;
	/* A read that is not trapped would take the token for an empty datagram. */
	if (fd_is_trapped(sender->holder_fd) && !native_has_event(sender->near, POLLIN))
		queue->has_error_token =
			seqpacket_send(sender->far, "", 0, NULL, MSG_DONTWAIT) == 0;
	call_wake(sender);
}

void receive_queue_drop_token(struct socket *socket)
{
	if (socket->datagrams.has_error_token &&
	    native_receive(socket->near, (struct iovec){0}, MSG_PEEK, NULL) == 0)
		native_receive(socket->near, (struct iovec){0}, 0, NULL);
	socket->datagrams.has_error_token = false;
}

int receive_queue_take_refusal(struct socket *socket, struct net_incoming *message)
{
	scoped_free struct refusal *refusal = move_pointer(&socket->datagrams.refusal);
	const int family = socket->kind.family;

	if (!refusal)
		return -EAGAIN;

	const bool is_v4 = host_is_v4(refusal->to.address);
	const struct net_address offender =
		address_from(family, (struct net_endpoint){.address = refusal->to.address});
	const struct {
		struct sock_extended_err error;
		struct sockaddr_in6 offender;
	} report = {{.ee_errno = ECONNREFUSED,
		     .ee_origin = is_v4 ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6,
		     .ee_type = is_v4 ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH,
		     .ee_code = is_v4 ? ICMP_PORT_UNREACH : ICMP6_DST_UNREACH_NOPORT},
		    offender.v6};

	socket_take_error(socket);
	message->from = address_from(family, refusal->to);
	memcpy(message->data, refusal->data, MIN(refusal->size, message->room));
	if (message->control)
		net_control_add(message->control, family == AF_INET ? SOL_IP : SOL_IPV6,
				family == AF_INET ? IP_RECVERR : IPV6_RECVERR, &report,
				sizeof(report.error) + offender.length);
	return (int)refusal->size;
}
