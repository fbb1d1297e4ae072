#include "netstack-shim/facts.h"

#include <netinet/tcp.h>

#include "netstack-shim/gc.h"
#include "protocol/emulator.h"

uint8_t socket_tcp_state(const struct socket *socket)
{
	static const uint8_t states[] = {
		[SOCKET_UNCONNECTED] = TCP_CLOSE,   [SOCKET_LISTENING] = TCP_LISTEN,
		[SOCKET_CONNECTING] = TCP_SYN_SENT, [SOCKET_CONNECTED] = TCP_ESTABLISHED,
		[SOCKET_FAILED] = TCP_CLOSE,
	};

	return socket->state == SOCKET_CONNECTED && socket->has_hung_up &&
			       socket->kind.protocol == IPPROTO_TCP
		       ? TCP_CLOSE_WAIT
		       : states[socket->state];
}

static void put_facts(const struct socket_list *list, struct wire_writer *out)
{
	for (const struct socket *each = LIST_FIRST(list); each; each = LIST_NEXT(each, link)) {
		struct socket_fact *fact = each->closed ? NULL : wire_reserve(out, sizeof(*fact));

		if (!fact)
			continue;
		fact->inode = each->inode;
		fact->type = each->kind.type;
		fact->state = socket_tcp_state(each);
		fact->waiting = each->listening.ready_count;
		fact->name_length = each->name.length;
		memcpy(&fact->name, each->name.bytes, sizeof(fact->name));
		memcpy(&fact->peer, each->peer.bytes, sizeof(fact->peer));
	}
}

void net_list_sockets(struct wire_writer *out)
{
	scoped_lock(&sockets_lock);

	gc_scan_held();
	gc_scan_given();
	gc_note_hang_ups();
	put_facts(&socket_table()->held, out);
	put_facts(&socket_table()->given, out);
	gc_sweep();
}
