#include "emulator/network/sockets.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"

enum {
	ACCEPTS_CONNECTIONS = 1 << 16,
	UNIX_UNCONNECTED = 1,
	UNIX_CONNECTED = 3,
};

uint8_t sockets_tcp_state(const struct socket_fact *socket)
{
	switch (socket->state) {
	case SOCKET_LISTENING:
		return TCP_LISTEN;
	case SOCKET_CONNECTING:
		return TCP_SYN_SENT;
	case SOCKET_CONNECTED:
		return socket->has_hung_up && socket->kind.protocol == IPPROTO_TCP
			       ? TCP_CLOSE_WAIT
			       : TCP_ESTABLISHED;
	default:
		return TCP_CLOSE;
	}
}

static bool next_fact(struct wire_reader *facts, struct socket_fact *out)
{
	const void *bytes = wire_get_raw(facts, sizeof(*out));

	if (bytes)
		memcpy(out, bytes, sizeof(*out));
	return bytes;
}

uint16_t sockets_port_of(const struct sockaddr_storage *address)
{
	return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

/* Linux lists a socket once it has a port, and a TCP one only while it listens or is connected. */
static bool is_listed(const struct socket_fact *fact, int family, int type)
{
	return fact->name.ss_family == family && fact->kind.type == type &&
	       sockets_port_of(&fact->name) != 0 &&
	       (type == SOCK_DGRAM || sockets_tcp_state(fact) != TCP_CLOSE);
}

/* Each word of an address is printed as the processor reads it. */
static void put_endpoint(int family, const struct sockaddr_storage *address,
			 struct wire_writer *out)
{
	const uint32_t *words = ((const struct sockaddr_in6 *)address)->sin6_addr.s6_addr32;

	if (family == AF_INET)
		wire_print(out, "%08X", ((const struct sockaddr_in *)address)->sin_addr.s_addr);
	else
		wire_print(out, "%08X%08X%08X%08X", words[0], words[1], words[2], words[3]);
	wire_print(out, ":%04X ", sockets_port_of(address));
}

static void put_ip_table(struct wire_reader facts, int family, int type, struct wire_writer *out)
{
	static const struct sockaddr_storage nobody;
	const bool is_udp = type == SOCK_DGRAM;
	struct socket_fact fact;

	wire_print(out,
		   "%s  sl  %s st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode%s\n",
		   is_udp ? " " : "",
		   family == AF_INET ? "local_address rem_address  "
				     : "local_address                         remote_address       "
				       "                ",
		   is_udp ? " ref pointer drops" : "");
	for (int slot = 0; next_fact(&facts, &fact);) {
		const bool has_peer =
			fact.state == SOCKET_CONNECTING || fact.state == SOCKET_CONNECTED;

		if (!is_listed(&fact, family, type))
			continue;
		wire_print(out, "%*d: ", is_udp ? 5 : 4, slot++);
		put_endpoint(family, &fact.name, out);
		put_endpoint(family, has_peer ? &fact.peer : &nobody, out);
		wire_print(out,
			   "%02X 00000000:%08X 00:00000000 00000000 %5u        0 %" PRIu64 " %s\n",
			   sockets_tcp_state(&fact), fact.waiting, fact.ids.uid, fact.inode,
			   is_udp ? "2 0000000000000000 0" : "1 0000000000000000 100 0 0 10 0");
	}
}

/* An abstract name has an @ for each of its zero bytes. */
static void put_unix_name(const struct socket_fact *fact, struct wire_writer *out)
{
	const size_t start = offsetof(struct sockaddr_un, sun_path);
	const char *name = (const char *)&fact->name + start;
	const size_t room = MIN(MAX(fact->name_length, start), sizeof(fact->name)) - start;
	const size_t length = name[0] ? strnlen(name, room) : room;

	if (length > 0)
		wire_put_u8(out, ' ');
	for (size_t i = 0; i < length; i++)
		wire_put_u8(out, name[i] ? (uint8_t)name[i] : '@');
}

static void put_unix_table(struct wire_reader facts, struct wire_writer *out)
{
	wire_print(out, "Num       RefCount Protocol Flags    Type St Inode Path\n");
	for (struct socket_fact fact; next_fact(&facts, &fact);) {
		if (fact.name.ss_family != AF_UNIX)
			continue;
		wire_print(out, "0000000000000000: 00000002 00000000 %08X %04X %02X %5" PRIu64,
			   fact.state == SOCKET_LISTENING ? ACCEPTS_CONNECTIONS : 0,
			   (unsigned)fact.kind.type,
			   fact.state == SOCKET_CONNECTED ? UNIX_CONNECTED : UNIX_UNCONNECTED,
			   fact.inode);
		put_unix_name(&fact, out);
		wire_put_u8(out, '\n');
	}
}

static void put_summary(struct wire_reader facts, int family, struct wire_writer *out)
{
	unsigned all = 0;
	unsigned tcp = 0;
	unsigned udp = 0;

	for (struct socket_fact fact; next_fact(&facts, &fact); all++) {
		tcp += is_listed(&fact, family, SOCK_STREAM);
		udp += is_listed(&fact, family, SOCK_DGRAM);
	}
	if (family == AF_INET)
		wire_print(out,
			   "sockets: used %u\nTCP: inuse %u orphan 0 tw 0 alloc %u mem 0\n"
			   "UDP: inuse %u mem 0\nRAW: inuse 0\nFRAG: inuse 0 memory 0\n",
			   all, tcp, tcp, udp);
	else
		wire_print(
			out,
			"TCP6: inuse %u\nUDP6: inuse %u\nRAW6: inuse 0\nFRAG6: inuse 0 memory 0\n",
			tcp, udp);
}

void sockets_write(const char *name, struct wire_reader facts, struct wire_writer *out)
{
	const int family = strchr(name, '6') ? AF_INET6 : AF_INET;

	if (text_equal(name, "unix"))
		put_unix_table(facts, out);
	else if (text_starts(name, "sockstat"))
		put_summary(facts, family, out);
	else
		put_ip_table(facts, family, text_starts(name, "tcp") ? SOCK_STREAM : SOCK_DGRAM,
			     out);
}
