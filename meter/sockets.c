/*
 * The kernel charges a message to its sender, and says exactly what each sender is charged. A
 * socket whose peer has been closed is an orphan: its queue is charged to nobody, and only the
 * length of the data shows. Each message costs up to a kilobyte more, so a queue of tiny ones takes
 * far more than its length. That excess is estimated when an orphan is first seen, from what has
 * just left the senders' accounts and what the kernel's heap has just gained.
 */
#include "meter/sockets.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/monotonic.h"
#include "base/vector.h"
#include "meter/accounts.h"

enum {
	EMPTY_SOCKET_BYTES = 2560,
	MESSAGE_OVERHEAD = 1024,
	IDLE_PAUSE_MS = 100,
	USUAL_SEND_BUFFER = 208 << 10,
};

struct socket_facts {
	uint32_t inode;
	uint32_t peer; /* 0 if that has been closed */
	uint32_t unread;
	uint32_t charged;
	bool is_stream;
};

struct orphan {
	uint32_t inode;
	uint64_t most_excess;
};

struct tally {
	const struct id_map *inodes;
	uint64_t known;
	VECTOR(struct orphan) orphans;
};

static struct {
	struct host_fd diagnostics;
	uint64_t largest_send_buffer;
	struct id_map excess; /* by an orphan's inode; one more than its bytes */
	uint64_t known_before;
	uint64_t heap_before[2]; /* a socket may have been made just after the last listing */
} sockets;

static uint64_t kernel_heap(void)
{
	scoped_free char *text = account_read("/proc/meminfo");

	return account_bytes(text, "\nSUnreclaim:");
}

void sockets_prepare(void)
{
	sockets.diagnostics.raw = socket(AF_NETLINK, SOCK_RAW, NETLINK_SOCK_DIAG);
	/* SO_SNDBUF doubles what it is given. */
	sockets.largest_send_buffer = 2 * account_setting("/proc/sys/net/core/wmem_max", 4 << 20);
	sockets.heap_before[0] = sockets.heap_before[1] = kernel_heap();
}

static struct socket_facts parse_facts(struct nlmsghdr *header)
{
	struct unix_diag_msg *message = NLMSG_DATA(header);
	struct socket_facts facts = {message->udiag_ino,
				     .is_stream = message->udiag_type == SOCK_STREAM};
	unsigned left = header->nlmsg_len - NLMSG_LENGTH(sizeof(*message));

	for (struct rtattr *each = (struct rtattr *)(message + 1); RTA_OK(each, left);
	     each = RTA_NEXT(each, left)) {
		const uint32_t *words = RTA_DATA(each);

		if (each->rta_type == UNIX_DIAG_PEER)
			facts.peer = words[0];
		else if (each->rta_type == UNIX_DIAG_RQLEN)
			facts.unread = words[0];
		else if (each->rta_type == UNIX_DIAG_MEMINFO)
			facts.charged = words[SK_MEMINFO_WMEM_ALLOC];
	}
	return facts;
}

static bool is_ours(const struct tally *tally, uint32_t inode)
{
	return id_map_get(tally->inodes, (struct file_id){.inode = inode});
}

static void add_socket(struct tally *tally, struct socket_facts facts)
{
	if (!is_ours(tally, facts.inode) && !is_ours(tally, facts.peer))
		return;
	tally->known += EMPTY_SOCKET_BYTES + facts.charged;
	if (facts.peer)
		return;

	/* Except in a stream, a message may be empty. */
	const uint64_t most =
		facts.is_stream ? (uint64_t)facts.unread * MESSAGE_OVERHEAD : UINT64_MAX;

	tally->known += facts.unread;
	if (most > 0 &&
	    !vector_push(&tally->orphans,
			 (struct orphan){facts.inode, MIN(most, sockets.largest_send_buffer)}))
		abort();
}

/* Returns false if this kernel does not tell. */
static bool list_sockets(struct tally *tally)
{
	static _Alignas(struct nlmsghdr) char bytes[32 << 10];
	const struct {
		struct nlmsghdr header;
		struct unix_diag_req request;
	} message = {{sizeof(message), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
		     {.sdiag_family = AF_UNIX,
		      .udiag_states = UINT32_MAX,
		      .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN | UDIAG_SHOW_MEMINFO}};

	if (send(sockets.diagnostics.raw, &message, sizeof(message), 0) < 0)
		return false;
	for (ssize_t left; (left = recv(sockets.diagnostics.raw, bytes, sizeof(bytes), 0)) > 0;) {
		for (struct nlmsghdr *each = (struct nlmsghdr *)bytes; NLMSG_OK(each, left);
		     each = NLMSG_NEXT(each, left)) {
			if (each->nlmsg_type != SOCK_DIAG_BY_FAMILY)
				return each->nlmsg_type == NLMSG_DONE &&
				       *(const int *)NLMSG_DATA(each) == 0;
			add_socket(tally, parse_facts(each));
		}
	}
	return false;
}

/* The most that can have gone unseen into new orphans. */
static uint64_t take_unexplained(uint64_t known)
{
	const uint64_t heap = kernel_heap();
	const uint64_t lowest = MIN(heap, MIN(sockets.heap_before[0], sockets.heap_before[1]));
	const uint64_t departed = sockets.known_before - MIN(sockets.known_before, known);

	sockets.heap_before[1] = sockets.heap_before[0];
	sockets.heap_before[0] = heap;
	sockets.known_before = known;
	return heap - lowest + departed;
}

static uintptr_t noted_excess(const struct orphan *orphan)
{
	return (uintptr_t)id_map_get(&sockets.excess, (struct file_id){.inode = orphan->inode});
}

static uint64_t estimate_excess(const struct tally *tally)
{
	const uint64_t unexplained = take_unexplained(tally->known);
	struct id_map next = {0};
	uint64_t most_of_new = 0;
	uint64_t total = 0;

	vector_for_each(orphan, &tally->orphans)
		most_of_new += noted_excess(orphan) ? 0 : orphan->most_excess;
	vector_for_each(orphan, &tally->orphans) {
		const uint64_t guess = noted_excess(orphan) ? noted_excess(orphan) - 1
							    : unexplained * orphan->most_excess /
								      MAX(most_of_new, 1);
		const uint64_t excess = MIN(guess, orphan->most_excess);

		total += excess;
		if (id_map_put(&next, (struct file_id){.inode = orphan->inode},
			       (void *)(uintptr_t)(excess + 1)) < 0)
			abort();
	}
	id_map_free(&sockets.excess);
	sockets.excess = next;
	return total;
}

uint64_t sockets_measure(const struct id_map *inodes)
{
	static int64_t idle_until;
	struct tally tally = {.inodes = inodes};

	/* With no sockets, only the size of the kernel's heap has to be kept fresh. */
	if (inodes->count == 0 && monotonic_ms() < idle_until)
		return 0;
	idle_until = monotonic_ms() + IDLE_PAUSE_MS;
	if (inodes->count > 0 && !list_sockets(&tally)) {
		host_fd_close(&sockets.diagnostics);
		tally.known = inodes->count * USUAL_SEND_BUFFER;
	}

	const uint64_t bytes = tally.known + estimate_excess(&tally);

	vector_clear(&tally.orphans);
	return bytes;
}
