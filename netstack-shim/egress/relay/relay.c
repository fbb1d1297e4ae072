#include "netstack-shim/egress/relay/relay.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/scoped.h"
#include "netstack-shim/egress/relay/guest_socket.h"

enum {
	CHUNK = 64 << 10,
	/* Once this much waits for slow readers in all, each further one gets a small chunk. */
	BACKLOG_BUDGET = 32 << 20,
	SMALL_CHUNK = 2 << 10,
	/* Past this, a connection whose hello or head is still held back is dropped. */
	BACKLOG_LIMIT = 128 << 20,
	/* Bulk data for a guest goes through a pipe, uncopied, while one of these is free. */
	PIPE_COUNT = 16,
	PIPE_BYTES = 256 << 10,
	STEPS_PER_TURN = 32,
};

struct conduit {
	int ends[2];
	struct conduit *next_free;
};

struct relays {
	struct event_base *loop;
	size_t count;
	bool finishing;
	size_t backlog_bytes;
	struct conduit *free_pipes;
	struct conduit pipes[PIPE_COUNT];
	size_t pipes_made;
	uint8_t chunk[CHUNK];
};

struct side {
	struct relay *relay;
	struct host_fd fd;
	struct event *event; /* edge-triggered, so `readable` and `writable` remember */
	bool readable;
	bool writable;
	bool was_reset;
};

struct flow {
	struct side *from;
	struct side *to;
	struct inspector *inspector;
	uint8_t *backlog; /* up to `sent` it has gone; from `cleared` on it is held back */
	size_t sent;
	size_t cleared;
	size_t size;
	struct conduit *pipe;
	size_t piped;
	uint64_t total;
	bool bulk;
	bool done;
};

struct relay {
	struct relays *all;
	struct relay_owner owner;
	struct side guest;
	struct side peer;
	struct flow up;
	struct flow down;
	struct event *next_turn;
};

static struct conduit *take_pipe(struct relays *all)
{
	struct conduit *pipe = all->free_pipes;

	if (pipe) {
		all->free_pipes = pipe->next_free;
		return pipe;
	}
	if (all->pipes_made == PIPE_COUNT ||
	    pipe2(all->pipes[all->pipes_made].ends, O_NONBLOCK | O_CLOEXEC) < 0)
		return NULL;
	pipe = &all->pipes[all->pipes_made++];
	fcntl(pipe->ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	return pipe;
}

static void return_pipe(struct relays *all, struct flow *flow)
{
	while (flow->piped > 0) {
		const ssize_t size = read(flow->pipe->ends[0], all->chunk, CHUNK);

		if (size <= 0)
			abort(); /* the next connection would get these bytes */
		flow->piped -= (size_t)size;
	}
	flow->pipe->next_free = all->free_pipes;
	all->free_pipes = move_pointer(&flow->pipe);
}

static void extend_backlog(struct relays *all, struct flow *flow, const uint8_t *bytes, size_t size)
{
	flow->backlog = must_have(realloc(flow->backlog, flow->size + size));
	memcpy(flow->backlog + flow->size, bytes, size);
	flow->size += size;
	all->backlog_bytes += size;
}

static void trim_backlog(struct relays *all, struct flow *flow, size_t size)
{
	uint8_t *old = move_pointer(&flow->backlog);
	const size_t left = flow->size - size;

	all->backlog_bytes -= flow->size;
	flow->sent = flow->cleared = flow->size = 0;
	if (left > 0)
		extend_backlog(all, flow, old + size, left);
	free(old);
}

static void end_flow(struct relays *all, struct flow *flow)
{
	if (flow->pipe)
		return_pipe(all, flow);
	trim_backlog(all, flow, flow->size);
	flow->done = true;
}

/* Returns how much went. If the reader has gone, the writer learns of it by EPIPE. */
static size_t note_written(struct relays *all, struct flow *flow, ssize_t result)
{
	if (result >= 0) {
		flow->total += (size_t)result;
		return (size_t)result;
	}
	flow->to->was_reset |= is_reset(errno);
	if (errno == EAGAIN) {
		flow->to->writable = false;
	} else {
		shutdown(flow->from->fd.raw, SHUT_RD);
		end_flow(all, flow);
	}
	return 0;
}

static void write_pipe(struct relays *all, struct flow *flow)
{
	const size_t size = note_written(all, flow,
					 splice(flow->pipe->ends[0], NULL, flow->to->fd.raw, NULL,
						flow->piped, SPLICE_F_NONBLOCK));

	flow->piped -= size;
	if (flow->pipe && flow->piped == 0)
		return_pipe(all, flow);
}

static size_t write_bytes(struct relays *all, struct flow *flow, const uint8_t *bytes, size_t size)
{
	return note_written(all, flow, send(flow->to->fd.raw, bytes, size, MSG_NOSIGNAL));
}

static void write_backlog(struct relays *all, struct flow *flow)
{
	const size_t size =
		write_bytes(all, flow, flow->backlog + flow->sent, flow->cleared - flow->sent);

	flow->sent += size;
	if (flow->sent == flow->cleared)
		trim_backlog(all, flow, flow->sent);
}

/* A failure is left for recv(2) to explain: splice(2) also stops at TCP's urgent data. */
static bool read_into_pipe(struct relays *all, struct flow *flow)
{
	flow->pipe = take_pipe(all);
	if (!flow->pipe)
		return false;

	const ssize_t size = splice(flow->from->fd.raw, NULL, flow->pipe->ends[1], NULL, PIPE_BYTES,
				    SPLICE_F_NONBLOCK);

	flow->from->was_reset |= size < 0 && errno != EINVAL && is_reset(errno);
	if (size > 0)
		flow->piped = (size_t)size;
	else
		return_pipe(all, flow);
	return size > 0;
}

static void inspect(struct relay *relay, struct flow *flow)
{
	flow->cleared = inspector_read(flow->inspector, flow->backlog, flow->size);

	const bool refused = inspector_refuses(flow->inspector);

	if (refused ? relay->owner.tolerates(relay->owner.self)
		    : flow->inspector->state == INSPECT_OPAQUE) {
		flow->inspector = NULL;
		flow->cleared = flow->size;
	} else if (refused ||
		   (flow->cleared < flow->size && relay->all->backlog_bytes > BACKLOG_LIMIT)) {
		end_flow(relay->all, &relay->up);
		end_flow(relay->all, &relay->down);
	}
}

static void forward_chunk(struct relay *relay, struct flow *flow, size_t size)
{
	struct relays *all = relay->all;
	const size_t sent = flow->inspector ? 0 : write_bytes(all, flow, all->chunk, size);

	if (flow->done || sent == size)
		return;
	extend_backlog(all, flow, all->chunk + sent, size - sent);
	if (flow->inspector)
		inspect(relay, flow);
	else
		flow->cleared = flow->size;
}

static void read_more(struct relay *relay, struct flow *flow)
{
	struct relays *all = relay->all;
	const bool is_guests = flow == &relay->up;

	if (flow->bulk && !is_guests && read_into_pipe(all, flow))
		return;

	const size_t room = all->backlog_bytes < BACKLOG_BUDGET ? CHUNK : SMALL_CHUNK;
	const ssize_t size = is_guests ? guest_socket_read(flow->from->fd, all->chunk, room)
				       : recv(flow->from->fd.raw, all->chunk, room, 0);

	flow->from->was_reset |= size < 0 && is_reset(errno);
	if (size < 0 && errno == EAGAIN) {
		flow->from->readable = false;
	} else if (size <= 0 && !is_guests && relay->peer.was_reset) {
		end_flow(all, &relay->up);
		end_flow(all, &relay->down);
	} else if (size <= 0) {
		shutdown(flow->to->fd.raw, SHUT_WR);
		end_flow(all, flow);
	} else {
		flow->bulk = size >= CHUNK / 4;
		if (is_guests && relay->owner.sees)
			relay->owner.sees(relay->owner.self, all->chunk, (size_t)size);
		forward_chunk(relay, flow, (size_t)size);
	}
}

/* Returns false if it has to wait. */
static bool step(struct relay *relay, struct flow *flow)
{
	const bool has_output = flow->piped > 0 || flow->sent < flow->cleared;

	if (flow->done || !(has_output ? flow->to->writable : flow->from->readable))
		return false;
	if (flow->piped > 0)
		write_pipe(relay->all, flow);
	else if (has_output)
		write_backlog(relay->all, flow);
	else
		read_more(relay, flow);
	return true;
}

static void end_loop_if_idle(const struct relays *all)
{
	if (all->finishing && all->count == 0)
		event_base_loopbreak(all->loop);
}

void relays_hold(struct relays *relays)
{
	relays->count++;
}

void relays_let_go(struct relays *relays)
{
	relays->count--;
	end_loop_if_idle(relays);
}

static void destroy(struct relay *relay)
{
	event_free(relay->next_turn);
	event_free(relay->guest.event);
	event_free(relay->peer.event);
	guest_socket_close(&relay->guest.fd, relay->peer.was_reset);
	host_fd_close(&relay->peer.fd);
	relay->owner.ended(relay->owner.self, (struct traffic){relay->up.total, relay->down.total});
	relays_let_go(relay->all);
	free(relay);
}

static void take_turn(struct relay *relay)
{
	bool busy = true;

	for (int i = 0; i < STEPS_PER_TURN && busy; i++) {
		busy = step(relay, &relay->up);
		busy |= step(relay, &relay->down);
	}
	/* An empty write tells a guest that has closed from one that only stopped writing. */
	if (relay->up.done && !relay->down.done)
		write_bytes(relay->all, &relay->down, relay->all->chunk, 0);
	if (relay->up.done && relay->down.done)
		destroy(relay);
	else if (busy)
		event_add(relay->next_turn, &(struct timeval){0});
}

static void on_side(evutil_socket_t fd, short what, void *self)
{
	struct side *side = self;

	(void)fd;
	side->readable |= (what & EV_READ) != 0;
	side->writable |= (what & EV_WRITE) != 0;
	take_turn(side->relay);
}

static void open_side(struct relay *relay, struct side *side, struct host_fd *fd)
{
	*side = (struct side){.relay = relay, .fd = host_fd_move(fd)};
	side->event = must_have(event_new(relay->all->loop, side->fd.raw,
					  EV_READ | EV_WRITE | EV_ET | EV_PERSIST, on_side, side));
	event_add(side->event, NULL);
}

void relay_start(struct relays *relays, struct host_fd *guest, struct host_fd *peer,
		 struct relay_owner owner)
{
	struct relay *relay = must_have(calloc(1, sizeof(*relay)));

	relay->all = relays;
	relay->owner = owner;
	relay->up = (struct flow){&relay->guest, &relay->peer, .inspector = owner.inspector};
	relay->down = (struct flow){.from = &relay->peer, .to = &relay->guest};
	relay->next_turn = must_have(evtimer_new(relays->loop, on_side, &relay->guest));
	open_side(relay, &relay->guest, guest);
	open_side(relay, &relay->peer, peer);
	relays_hold(relays);
}

struct relays *relays_create(struct event_base *loop)
{
	struct relays *relays = must_have(calloc(1, sizeof(*relays)));

	relays->loop = loop;
	return relays;
}

void relays_finish(struct relays *relays)
{
	relays->finishing = true;
	end_loop_if_idle(relays);
}
