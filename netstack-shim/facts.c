#include "netstack-shim/facts.h"

#include "base/scoped.h"
#include "netstack-shim/gc.h"
#include "protocol/emulator.h"

static void describe(const struct socket *socket, struct socket_fact *out)
{
	out->inode = socket->inode;
	out->kind = socket->kind;
	out->state = socket->state;
	out->has_hung_up = socket->has_hung_up;
	out->waiting = socket->listening.ready_count;
	out->backlog = socket->listening.backlog;
	out->pid = socket->pid;
	out->peer_pid = socket->peer_pid;
	out->ids = socket->ids;
	out->peer_ids = socket->peer_ids;
	out->name_length = socket->name.length;
	memcpy(&out->name, socket->name.bytes, sizeof(out->name));
	memcpy(&out->peer, socket->peer.bytes, sizeof(out->peer));
}

int facts_ask(const struct socket *socket, enum socket_request request,
	      struct socket_question *question)
{
	const struct emulator_frame frame = {EMULATOR_SOCKET, .value = request};
	scoped_free char *answer = NULL;

	if (socket) {
		describe(socket, &question->socket);
		question->options = socket->options;
	}

	const int64_t size = emulator_ask(
		(struct emulator_question){frame, question, .size = sizeof(*question)}, &answer);

	if (size != sizeof(*question))
		return size < 0 && size >= -EHWPOISON ? (int)size : -EIO;
	memcpy(question, answer, sizeof(*question));
	return question->option.size > sizeof(question->option.value) ||
			       question->control.size > sizeof(question->control.bytes)
		       ? -EIO
		       : 0;
}

static void put_facts(const struct socket_list *list, struct wire_writer *out)
{
	for (const struct socket *each = LIST_FIRST(list); each; each = LIST_NEXT(each, link)) {
		struct socket_fact *fact = each->closed ? NULL : wire_reserve(out, sizeof(*fact));

		if (fact)
			describe(each, fact);
	}
}

void net_list_sockets(struct wire_writer *out)
{
	scoped_lock(&sockets_lock);

	gc_scan_all();
	gc_note_hang_ups();
	put_facts(&socket_table()->held, out);
	put_facts(&socket_table()->given, out);
	gc_sweep();
}
