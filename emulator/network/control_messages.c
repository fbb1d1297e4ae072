#include "emulator/network/control_messages.h"

#include <time.h>

#include <errno.h>
#include <linux/errqueue.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/time.h>
#include <unistd.h>

#include "protocol/interfaces.h"

enum {
	DEFAULT_HOPS = 64
};

/* As Linux does, this cuts short a message that does not fit, if there is room for its header. */
static void add(struct net_control *out, int level, int type, const void *data, size_t size)
{
	const size_t left = MIN(out->room, sizeof(out->bytes)) - out->size;
	const struct cmsghdr header = {MIN(CMSG_LEN(size), left), level, type};

	out->is_cut |= header.cmsg_len < CMSG_LEN(size);
	if (left < sizeof(header))
		return;
	memcpy(out->bytes + out->size, &header, sizeof(header));
	memcpy(out->bytes + out->size + sizeof(header), data, header.cmsg_len - sizeof(header));
	out->size += MIN(CMSG_SPACE(size), left);
}

/* 0 unless the address is the sandbox's own. */
static int interface_index(struct in6_addr host)
{
	for (size_t i = 0; i < INTERFACE_COUNT; i++) {
		const struct interface *each = &interfaces[i];

		if (IN6_IS_ADDR_V4MAPPED(&host)
			    ? !((ntohl(host.s6_addr32[3]) ^ each->v4) & interface_mask(each))
			    : IN6_ARE_ADDR_EQUAL(&host, &each->v6))
			return each->index;
	}
	return 0;
}

/* A mark of -1 asks for the default too. */
static int byte_of(int mark, int usual)
{
	return mark == 0 || mark == -1 ? usual : mark & UINT8_MAX;
}

static void describe_ip(const int32_t *wanted, const struct datagram_fact *datagram,
			struct net_control *out)
{
	const struct in6_addr to = datagram->to;
	const bool is_v4 = IN6_IS_ADDR_V4MAPPED(&to);
	const int index = interface_index(to);
	const int hops = byte_of(datagram->marks.hops, DEFAULT_HOPS);
	const int traffic_class = byte_of(datagram->marks.traffic_class, 0);
	const struct in_pktinfo v4 = {index, {to.s6_addr32[3]}, {to.s6_addr32[3]}};
	const struct in6_pktinfo v6 = {to, (unsigned)index};

	if (wanted[OPTION_V6_PACKET_INFO])
		add(out, SOL_IPV6, IPV6_PKTINFO, &v6, sizeof(v6));
	if (is_v4 && wanted[OPTION_PACKET_INFO])
		add(out, SOL_IP, IP_PKTINFO, &v4, sizeof(v4));
	if (is_v4 && wanted[OPTION_RECEIVE_TTL])
		add(out, SOL_IP, IP_TTL, &hops, sizeof(hops));
	if (is_v4 && wanted[OPTION_RECEIVE_TOS])
		add(out, SOL_IP, IP_TOS, &(uint8_t){(uint8_t)traffic_class}, 1);
	if (!is_v4 && wanted[OPTION_RECEIVE_HOPS])
		add(out, SOL_IPV6, IPV6_HOPLIMIT, &hops, sizeof(hops));
	if (!is_v4 && wanted[OPTION_RECEIVE_CLASS])
		add(out, SOL_IPV6, IPV6_TCLASS, &traffic_class, sizeof(traffic_class));
}

static void describe_refusal(int family, struct in6_addr to, struct net_control *out)
{
	const bool is_v4 = IN6_IS_ADDR_V4MAPPED(&to);
	const struct sock_extended_err error = {
		.ee_errno = ECONNREFUSED,
		.ee_origin = is_v4 ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6,
		.ee_type = is_v4 ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH,
		.ee_code = is_v4 ? ICMP_PORT_UNREACH : ICMP6_DST_UNREACH_NOPORT};
	const struct {
		struct sock_extended_err error;
		struct sockaddr_in offender;
	} v4 = {error, {.sin_family = AF_INET, .sin_addr = {to.s6_addr32[3]}}};
	const struct {
		struct sock_extended_err error;
		struct sockaddr_in6 offender;
	} v6 = {error, {.sin6_family = AF_INET6, .sin6_addr = to}};

	if (family == AF_INET)
		add(out, SOL_IP, IP_RECVERR, &v4, sizeof(v4));
	else
		add(out, SOL_IPV6, IPV6_RECVERR, &v6, sizeof(v6));
}

void control_messages_write(struct socket_question *question)
{
	const struct datagram_fact *datagram = &question->datagram;
	const int family = question->socket.kind.family;
	struct net_control *out = &question->control;
	struct timeval now;

	*out = (struct net_control){.room = out->room};
	if (datagram->is_refusal) {
		describe_refusal(family, datagram->to, out);
		return;
	}
	if (question->options.value[OPTION_TIMESTAMP] && gettimeofday(&now, NULL) == 0)
		add(out, SOL_SOCKET, SCM_TIMESTAMP, &now, sizeof(now));
	if (family == AF_INET || family == AF_INET6)
		describe_ip(question->options.value, datagram, out);
	else if (datagram->pid >= 0)
		add(out, SOL_SOCKET, SCM_CREDENTIALS,
		    &(struct ucred){datagram->pid, datagram->ids.uid, datagram->ids.gid},
		    sizeof(struct ucred));
}
