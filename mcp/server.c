#include "mcp/server.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/nonblocking.h"
#include "mcp/methods.h"

enum {
	/* Past this many bytes that the client has not read, its requests are not read either. */
	MOST_UNSENT = 8 << 20,
	/* After the input's end, calls go on for as long as one of them ends within this time. */
	LAST_CALLS_MS = 5000,
};

enum phase {
	PHASE_SERVING,
	PHASE_DRAINING, /* the input has ended, but not the calls that it held */
	PHASE_CLOSING,
};

struct server {
	enum phase phase;
	struct host_fd signals;
	struct host_fd output; /* none once the client has gone */
	struct parser *parser;
	struct outbox outbox;
	struct session session;
	uint64_t give_up_at;
	bool was_signalled;
	size_t input_next;
	size_t input_size;
	char input[65536];
};

static const struct host_fd standard_input = {STDIN_FILENO};

/* One that was ignored at the start, as under nohup, stays so. */
static int catch_signals(struct host_fd *out)
{
	static const int endings[] = {SIGTERM, SIGINT, SIGHUP};
	struct sigaction action;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_LENGTH(endings); i++)
		if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&set, endings[i]);

	const int err = host_fd_adopt(signalfd(-1, &set, SFD_CLOEXEC), out);

	sigaddset(&set, SIGPIPE);
	return err < 0 ? err : (int)checked(sigprocmask(SIG_BLOCK, &set, NULL));
}

static void grant_grace(struct server *server)
{
	if (server->phase != PHASE_SERVING)
		server->give_up_at = clock_now() + LAST_CALLS_MS;
}

static void begin_closing(struct server *server)
{
	if (server->phase == PHASE_CLOSING)
		return;
	server->phase = PHASE_CLOSING;
	grant_grace(server);
	queue_shut_down(server->session.queue);
	methods_finish(&server->session);
}

static bool takes_requests(const struct server *server)
{
	return server->phase == PHASE_SERVING && !queue_is_full(server->session.queue) &&
	       server->outbox.lines.size < MOST_UNSENT;
}

static void read_input(struct server *server)
{
	const long size = checked(read(standard_input.raw, server->input, sizeof(server->input)));

	server->input_next = 0;
	server->input_size = size > 0 ? (size_t)size : 0;
	if (size > 0 || size == -EAGAIN || size == -EINTR)
		return;
	parser_feed(server->parser, "\n", 1);
	server->phase = PHASE_DRAINING;
	grant_grace(server);
}

static void take_requests(struct server *server)
{
	if (takes_requests(server) && server->input_next == server->input_size &&
	    poll_now(standard_input, POLLIN))
		read_input(server);
	while (takes_requests(server) && server->input_next < server->input_size)
		server->input_next +=
			parser_feed(server->parser, server->input + server->input_next,
				    server->input_size - server->input_next);
}

static void send_lines(struct server *server)
{
	struct wire_writer *lines = &server->outbox.lines;
	size_t sent = 0;
	ssize_t size = poll_now(server->output, 0) ? -EPIPE : 0;

	while (size >= 0 && sent < lines->size &&
	       (size = stream_write_now(server->output, lines->data + sent, lines->size - sent)) >
		       0)
		sent += (size_t)size;
	if (size < 0 && size != -EAGAIN)
		host_fd_close(&server->output);
	if (sent == lines->size || !host_fd_valid(server->output)) {
		wire_writer_free(lines);
	} else if (sent > 0) {
		lines->size -= sent;
		memmove(lines->data, lines->data + sent, lines->size);
	}
	if (sent > 0 && server->phase == PHASE_CLOSING)
		grant_grace(server);
}

static void wait_for_work(const struct server *server)
{
	struct watches watches = {.deadline = NEVER};

	if (!server->was_signalled)
		watches_add(&watches, server->signals, POLLIN);
	if (takes_requests(server) && server->input_next < server->input_size)
		watches_wake_at(&watches, 0);
	if (takes_requests(server))
		watches_add(&watches, standard_input, POLLIN);
	if (server->phase == PHASE_DRAINING || clock_now() < server->give_up_at)
		watches_wake_at(&watches, server->give_up_at);
	watches_add(&watches, server->output, server->outbox.lines.size > 0 ? POLLOUT : 0);
	queue_watch(server->session.queue, &watches);
	poll(watches.descriptors.items, watches.descriptors.count, clock_until(watches.deadline));
	vector_clear(&watches.descriptors);
}

static bool has_to_close(const struct server *server)
{
	if (server->was_signalled || !host_fd_valid(server->output))
		return true;
	return server->phase == PHASE_DRAINING &&
	       (queue_is_empty(server->session.queue) || clock_now() >= server->give_up_at);
}

static bool is_over(const struct server *server)
{
	return server->phase == PHASE_CLOSING && queue_has_shut_down(server->session.queue) &&
	       (server->outbox.lines.size == 0 || server->was_signalled ||
		clock_now() >= server->give_up_at);
}

/* Lines are sent first, since a call may be waiting for that. */
static void turn(struct server *server)
{
	wait_for_work(server);
	server->was_signalled |= poll_now(server->signals, POLLIN);
	send_lines(server);
	take_requests(server);
	if (queue_advance(server->session.queue))
		grant_grace(server);
	if (has_to_close(server))
		begin_closing(server);
}

int mcp_serve(const char *sandbox, uint64_t disk)
{
	struct server server = {
		.signals = HOST_FD_NONE, .output = HOST_FD_NONE, .give_up_at = NEVER};
	int err = catch_signals(&server.signals);

	if (err == 0)
		err = stream_reopen((struct host_fd){STDOUT_FILENO}, O_WRONLY, &server.output);
	server.session.outbox = &server.outbox;
	server.session.queue = queue_new(sandbox, disk, &server.outbox);
	server.parser = parser_new(methods_take_line, &server.session);
	while (err == 0 && !is_over(&server))
		turn(&server);
	send_lines(&server);
	parser_free(server.parser);
	queue_free(server.session.queue);
	wire_writer_free(&server.outbox.lines);
	host_fd_close(&server.output);
	host_fd_close(&server.signals);
	return err;
}
