#include "launcher/run/control_server.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "launcher/evidence/denials.h"
#include "launcher/evidence/limit_text.h"
#include "protocol/job.h"

struct client {
	struct host_fd socket;
	bool has_asked;
	bool wants_stop;
	uint32_t job; /* or 0; the supervisor ignores signals for one that has ended */
};

static int watch(const struct control *control, struct host_fd fd)
{
	return (int)checked(epoll_ctl(control->bell.raw, EPOLL_CTL_ADD, fd.raw,
				      &(struct epoll_event){EPOLLIN, {.fd = fd.raw}}));
}

static void unwatch(const struct control *control, struct host_fd *fd)
{
	epoll_ctl(control->bell.raw, EPOLL_CTL_DEL, fd->raw, NULL);
	host_fd_close(fd);
}

/* A client that does not read must not hold up the sandbox. Lines leave room for the last event. */
static void tell(const struct client *client, const struct supervisor_event *event,
		 const struct wire_writer *tail)
{
	struct pollfd room = {.fd = client->socket.raw, .events = POLLOUT};

	if (event->kind != EVENT_NOTICE || poll(&room, 1, 0) > 0)
		supervisor_send_event(client->socket, event, tail, MSG_DONTWAIT);
}

static void broadcast(void *self, const char *line)
{
	struct supervisor_event event = {.kind = EVENT_NOTICE};

	snprintf(event.object, sizeof(event.object), "%s", line);
	for_each_item(struct client, client, ((struct control *)self)->clients)
		tell(client, &event, NULL);
}

int control_listen(struct control *control, struct host_fd directory)
{
	unlinkat(directory.raw, CONTROL_SOCKET, 0);

	int err = control_socket(directory, true, &control->listener);

	if (err == 0)
		err = host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &control->bell);
	if (err == 0)
		err = watch(control, control->listener);
	say_also_to((struct say_listener){broadcast, control});
	return err;
}

static void accept_client(struct control *control)
{
	scoped_fd socket = {
		accept4(control->listener.raw, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)};
	struct ucred peer;

	if (getsockopt(socket.raw, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) <
		    0 ||
	    (peer.uid != geteuid() && peer.uid != 0) ||
	    control->clients.size == MOST_CLIENTS * sizeof(struct client) ||
	    watch(control, socket) < 0)
		return;
	*(struct client *)must_have(wire_reserve(&control->clients, sizeof(struct client))) =
		(struct client){.socket = host_fd_move(&socket)};
}

/* Without a reader, a server that the job has left behind would die of SIGPIPE. */
static void take_over_output(struct control *control, struct host_fd *output)
{
	if (host_fd_valid(*output) && control->drains.size < MOST_DRAINS * sizeof(*output) &&
	    watch(control, *output) == 0)
		*(struct host_fd *)must_have(wire_reserve(&control->drains, sizeof(*output))) =
			host_fd_move(output);
	host_fd_close(output);
}

static void drop_client(struct control *control, struct client *client)
{
	if (client->job)
		supervisor_order(control->supervisor,
				 (struct supervisor_order){ORDER_END, 0, client->job}, NULL);
	unwatch(control, &client->socket);
	control->clients.size -= sizeof(*client);
	*client = *(struct client *)(control->clients.data + control->clients.size);
}

static void answer(const struct client *client, int err, const char *line,
		   const struct wire_writer *tail)
{
	struct supervisor_event event = {.kind = EVENT_FINISHED, .code = err};

	snprintf(event.object, sizeof(event.object), "%.4000s", line);
	tell(client, &event, tail);
}

static bool start_job(struct control *control, struct client *client, const struct passed_fds *fds)
{
	scoped_writer terms = {0};

	if (fds->count > JOB_DESCRIPTION_FD)
		masking_add_job(fds->items[JOB_DESCRIPTION_FD]);
	client->job = ++control->last_job;
	wire_put_u64(&terms, control->outcome->limits.output);
	wire_put_u8(&terms, control->defuses);
	wire_put_u8(&terms, control->allows_clipboard);
	wire_put_u64(&terms, control->outcome->linger);
	tell(client, &(struct supervisor_event){.kind = EVENT_READY}, &terms);
	return supervisor_order(control->supervisor,
				(struct supervisor_order){ORDER_START_JOB, 0, client->job},
				fds) == 0;
}

static void allow(struct control *control, const struct client *client, const char *rule)
{
	struct problem problem = {0};
	const int err = network_allow(control->network, rule, &problem);

	if (err == 0)
		audit_write(&control->outcome->audit, "allow",
			    json_pack("{s:o}", "rule", json_of_text(rule)));
	answer(client, err, problem.text, NULL);
}

/* The latest are kept, if they do not all fit. */
static void list_denials(const struct control *control, const struct client *client)
{
	json_t *denials = must_have(denials_as_json(control->outcome));
	scoped_writer text = {0};

	while (json_dumpb(denials, NULL, 0, JSON_COMPACT) > EVENT_TAIL_LIMIT / 2)
		json_array_remove(denials, 0);

	scoped_free char *dumped = must_have(json_dumps(denials, JSON_COMPACT));

	json_decref(denials);
	wire_put_string(&text, dumped);
	answer(client, 0, "", &text);
}

/* These two return false if the client is to be dropped. */
static bool take_request(struct control *control, struct client *client)
{
	scoped_passed_fds fds = {0};
	struct control_request request = {0};

	if (seqpacket_receive(client->socket, &request, sizeof(request), &fds, 0) <= 0)
		return false;
	client->has_asked = true;
	request.text[sizeof(request.text) - 1] = '\0';
	if (request.version != CONTROL_VERSION)
		return false;
	if (request.kind == CONTROL_EXEC)
		return start_job(control, client, &fds);
	if (request.kind == CONTROL_ALLOW)
		allow(control, client, request.text);
	else if (request.kind == CONTROL_DENIALS)
		list_denials(control, client);
	/* The runner has long since collected the file of the step that started the sandbox. */
	if (request.kind == CONTROL_STOP && request.text[0])
		setenv("GITHUB_STEP_SUMMARY", request.text, true);
	client->wants_stop = request.kind == CONTROL_STOP;
	control->stop_wanted |= client->wants_stop;
	return true;
}

static void record_limit(const struct control *control, const char *name)
{
	audit_write(&control->outcome->audit, "limit",
		    json_pack("{s:s, s:s}", "limit", name, "effect", "ended_command"));
}

static bool take_order(struct control *control, const struct client *client)
{
	scoped_passed_fds outputs = {0};
	struct control_last_message message = {0};
	const ssize_t size =
		seqpacket_receive(client->socket, &message, sizeof(message), &outputs, 0);
	struct supervisor_order order = message.order;

	for (size_t i = 0; i < outputs.count; i++)
		take_over_output(control, &outputs.items[i]);
	if (message.timed_out)
		record_limit(control, "timeout");
	if (message.printed_too_much)
		record_limit(control, limit_name(LIMIT_OUTPUT));
	if (size != sizeof(order))
		return false;
	order.job = client->job;
	if (order.job && order.kind != ORDER_START_JOB)
		supervisor_order(control->supervisor, order, NULL);
	return true;
}

static void drain(struct control *control, struct host_fd *output)
{
	static char discarded[65536];
	const long size = checked(read(output->raw, discarded, sizeof(discarded)));

	if (size > 0 || size == -EAGAIN)
		return;
	unwatch(control, output);
	control->drains.size -= sizeof(*output);
	*output = *(struct host_fd *)(control->drains.data + control->drains.size);
}

void control_advance(struct control *control)
{
	struct epoll_event event;

	if (epoll_wait(control->bell.raw, &event, 1, 0) != 1)
		return;
	for_each_item(struct host_fd, output, control->drains) {
		if (output->raw == event.data.fd) {
			drain(control, output);
			return;
		}
	}
	for_each_item(struct client, client, control->clients) {
		if (client->socket.raw != event.data.fd)
			continue;
		if (!(client->has_asked ? take_order(control, client)
					: take_request(control, client)))
			drop_client(control, client);
		return;
	}
	accept_client(control);
}

void control_forward(struct control *control, const struct supervisor_event *event,
		     struct wire_reader tail)
{
	const struct wire_writer bytes = {.data = (uint8_t *)tail.next, .size = tail.left};
	struct supervisor_event own = *event;

	/* The line goes out ahead of the job's end. */
	outcome_hit_limit(control->outcome, event->usage.ended_by, true);
	own.job = 0;
	own.usage.ended_by = LIMIT_NONE;
	for_each_item(struct client, client, control->clients)
		if (client->job == event->job)
			tell(client, &own, &bytes);
}

void control_stop_listening(struct control *control, struct host_fd directory)
{
	if (host_fd_valid(control->listener))
		unlinkat(directory.raw, CONTROL_SOCKET, 0);
	host_fd_close(&control->listener);
	host_fd_close(&control->bell);
}

void control_tell_failure(struct control *control)
{
	for_each_item(struct client, client, control->clients)
		if (client->wants_stop)
			answer(client, -EIO, "", NULL);
}

void control_close(struct control *control)
{
	say_also_to((struct say_listener){0});
	for_each_item(struct client, client, control->clients)
		host_fd_close(&client->socket);
	for_each_item(struct host_fd, output, control->drains)
		host_fd_close(output);
	wire_writer_free(&control->clients);
	wire_writer_free(&control->drains);
	host_fd_close(&control->listener);
	host_fd_close(&control->bell);
}
