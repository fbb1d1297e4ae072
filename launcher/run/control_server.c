#include "launcher/run/control_server.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "base/vector.h"
#include "cli/json.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "cli/status.h"
#include "launcher/evidence/denials.h"
#include "launcher/evidence/limit_text.h"
#include "launcher/host/descriptor_limit.h"
#include "launcher/network/network.h"
#include "launcher/run/compaction.h"
#include "launcher/run/job_steps.h"
#include "launcher/run/pause.h"
#include "launcher/run/services.h"
#include "launcher/run/shown_paths.h"
#include "launcher/run/terminal_thread.h"
#include "launcher/run/watchers.h"
#include "policy/ci_preset.h"
#include "protocol/job.h"
#include "protocol/job_description.h"
#include "protocol/job_terms.h"
#include "protocol/pause.h"

enum {
	MOST_JOBS = 1024,
	/* So that `stop` and the like get through. Further clients wait to be accepted. */
	OTHER_CLIENTS = 32,
	OTHER_DESCRIPTORS = 96,
	MOST_DRAINS = 512,
};

struct client {
	struct host_fd socket;
	bool has_asked;
	bool wants_stop;
	bool awaits_path;     /* that the supervisor has been ordered to show */
	struct host_fd pause; /* our end of the socket, if this client has paused the sandbox */
	uint32_t job;	      /* or 0; the supervisor ignores signals for one that has ended */
};

struct control_server {
	struct host_fd epoll; /* watches the listener, the clients and the drains */
	struct host_fd listener;
	VECTOR(struct client) clients;
	VECTOR(struct host_fd) drains; /* the outputs of jobs whose clients have left */
	struct watchers *watchers;
	uint32_t last_job;
	size_t most_jobs; /* 0 until the first client */
	struct job_steps steps;
	struct detached_output output;
	bool stop_wanted;
	struct control_target target;
};

struct control_server *control_server_new(void)
{
	struct control_server *control = must_have(malloc(sizeof(*control)));

	*control = (struct control_server){.epoll = HOST_FD_NONE,
					   .listener = HOST_FD_NONE,
					   .watchers = watchers_new(),
					   .output = DETACHED_OUTPUT_NONE,
					   .target.supervisor = HOST_FD_NONE};
	return control;
}

void control_server_set_target(struct control_server *control, struct control_target target)
{
	control->target = target;
	control->steps = (struct job_steps){.outcome = target.outcome, .output = &control->output};
}

struct host_fd control_server_descriptor(const struct control_server *control)
{
	return control->epoll;
}

struct watchers *control_server_watchers(const struct control_server *control)
{
	return control->watchers;
}

bool control_server_stop_wanted(const struct control_server *control)
{
	return control->stop_wanted;
}

static int watch(const struct control_server *control, struct host_fd fd)
{
	return (int)checked(epoll_ctl(control->epoll.raw, EPOLL_CTL_ADD, fd.raw,
				      &(struct epoll_event){EPOLLIN, {.fd = fd.raw}}));
}

static void unwatch(const struct control_server *control, struct host_fd *fd)
{
	epoll_ctl(control->epoll.raw, EPOLL_CTL_DEL, fd->raw, NULL);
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
	const struct control_server *control = self;
	struct supervisor_event event = {.kind = EVENT_NOTICE};

	snprintf(event.object, sizeof(event.object), "%s", line);
	vector_for_each(client, &control->clients)
		if (client->has_asked && !host_fd_valid(client->pause))
			tell(client, &event, NULL);
	watchers_tell(control->watchers, line);
}

int control_server_listen(struct control_server *control, struct host_fd directory)
{
	unlinkat(directory.raw, CONTROL_SOCKET, 0);

	int err = control_socket(directory, true, &control->listener);

	if (err == 0)
		err = host_fd_adopt(epoll_create1(EPOLL_CLOEXEC), &control->epoll);
	if (err == 0)
		err = watch(control, control->listener);
	say_also_to((struct say_listener){broadcast, control});
	return err;
}

static void set_listening(const struct control_server *control, bool is_on)
{
	epoll_ctl(control->epoll.raw, EPOLL_CTL_MOD, control->listener.raw,
		  &(struct epoll_event){is_on ? EPOLLIN : 0, {.fd = control->listener.raw}});
}

/* Each job needs a descriptor for its client, and as many again are left for the drains. */
static size_t find_most_jobs(void)
{
	const uint64_t limit = MAX(descriptor_limit_raise(), OTHER_DESCRIPTORS + 2);

	return MIN((limit - OTHER_DESCRIPTORS) / 2, MOST_JOBS);
}

static void accept_client(struct control_server *control)
{
	control->most_jobs = control->most_jobs ?: find_most_jobs();
	if (control->clients.count >= control->most_jobs + OTHER_CLIENTS) {
		set_listening(control, false);
		return;
	}

	scoped_fd socket = {
		accept4(control->listener.raw, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)};
	struct ucred peer;

	if (getsockopt(socket.raw, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof(peer)}) <
		    0 ||
	    (peer.uid != geteuid() && peer.uid != 0) || watch(control, socket) < 0)
		return;
	vector_push(&control->clients,
		    (struct client){.socket = host_fd_move(&socket), .pause = HOST_FD_NONE});
	must_have(control->clients.failed ? NULL : control);
}

/* Without a reader, a server that the job has left behind would die of SIGPIPE. */
static void take_over_output(struct control_server *control, struct host_fd *output)
{
	if (host_fd_valid(*output) &&
	    control->drains.count < MIN(control->most_jobs, MOST_DRAINS) &&
	    watch(control, *output) == 0)
		vector_push(&control->drains, host_fd_move(output));
	must_have(control->drains.failed ? NULL : control);
	host_fd_close(output);
}

static void drop_client(struct control_server *control, struct client *client)
{
	job_steps_client_left(&control->steps, client->job, &(struct control_last_message){0});
	if (client->job)
		supervisor_order(control->target.supervisor,
				 (struct supervisor_order){ORDER_END, 0, client->job}, NULL);
	if (host_fd_valid(client->pause))
		pause_end(control->target.sandbox, &client->pause);
	unwatch(control, &client->socket);
	vector_remove(&control->clients, client);
	set_listening(control, true);
}

static void answer(const struct client *client, int err, const char *line,
		   const struct wire_writer *tail)
{
	struct supervisor_event event = {.kind = EVENT_FINISHED, .code = err};

	snprintf(event.object, sizeof(event.object), "%.4000s", line);
	tell(client, &event, tail);
}

/* A time-out of more than 24 days does not fit, and is left to the client. */
static int32_t timeout_for(uint64_t deadline)
{
	const int left = deadline ? clock_until(deadline) : INT_MAX;

	return left == INT_MAX ? 0 : MAX(left, 1);
}

static int order_job(struct control_server *control, uint64_t deadline,
		     const struct passed_fds *fds)
{
	struct passed_fds passed = *fds;
	scoped_fd command = HOST_FD_NONE;
	const int err = job_flatten_description(fds->items[JOB_DESCRIPTION_FD], &command);

	if (err < 0)
		return err;
	passed.items[JOB_DESCRIPTION_FD] = command;
	return supervisor_order(control->target.supervisor,
				(struct supervisor_order){ORDER_START_JOB, timeout_for(deadline),
							  ++control->last_job},
				&passed);
}

/* One pipe keeps the command's output and errors in order. */
int control_server_start_detached(struct control_server *control, char *const *command)
{
	const struct control_target *target = &control->target;
	scoped_fd description = HOST_FD_NONE;
	scoped_fd null = HOST_FD_NONE;
	scoped_fd output = HOST_FD_NONE;
	int err = host_fd_open("/dev/null", O_RDWR, &null);

	if (err == 0)
		err = control_describe_job("", command, NULL, &description);
	if (err == 0)
		err = detached_output_open(&control->output, target->sandbox->directory,
					   target->is_for_ci, &output);
	if (err == 0)
		err = watch(control, control->output.pipe);
	if (err == 0)
		err = order_job(
			control, 0,
			&(struct passed_fds){{description, null, output, output}, JOB_TERMINAL_FD});
	if (err == 0)
		job_steps_begin(&control->steps, control->last_job, STEP_OF_DETACH, command, false);
	return err;
}

static void send_terms(const struct control_target *target, const struct client *client)
{
	const struct job_terms terms = {.output_limit = target->outcome->limits.output,
					.is_for_ci = target->is_for_ci,
					.allows_clipboard = target->allows_clipboard,
					.linger = target->outcome->linger};
	scoped_writer encoded = {0};

	job_terms_encode(&terms, &encoded);
	tell(client, &(struct supervisor_event){.kind = EVENT_READY}, &encoded);
}

static void refuse_job(const struct client *client, const struct problem *problem)
{
	struct supervisor_event line = {.kind = EVENT_NOTICE};

	snprintf(line.object, sizeof(line.object), "%.4000s", problem->text);
	tell(client, &line, NULL);
	tell(client,
	     &(struct supervisor_event){.kind = EVENT_JOB_ENDED,
					.code = W_EXITCODE(STATUS_FAILED, 0)},
	     NULL);
}

static int check_room(const struct control_server *control, struct problem *problem)
{
	size_t jobs = 0;

	vector_for_each(client, &control->clients)
		jobs += client->job != 0;
	if (jobs < control->most_jobs)
		return 0;
	return problem_set(problem, -EAGAIN,
			   "sandbox %s is running %zu commands, the most that it can at once; wait "
			   "for one to end%s",
			   control->target.sandbox->name, jobs,
			   jobs < MOST_JOBS ? ", or start it under a higher 'ulimit -Hn'" : "");
}

static int add_terminal(struct host_fd slave, struct problem *problem)
{
	const int err = terminal_thread_add(slave);

	if (err == 0)
		return 0;
	return problem_set(problem, err,
			   "cannot give the command a terminal: %s; end a command that has one, or "
			   "redirect standard input and output",
			   err == -ENOSPC ? "the sandbox has too many" : strerror(-err));
}

static bool start_job(struct control_server *control, struct client *client,
		      const struct control_request *request, const struct passed_fds *fds)
{
	scoped_list command = {0};
	scoped_list variables = {0};
	struct problem problem = {0};

	/* It has given up, while this process was stopped. */
	if (poll_now(client->socket, POLLRDHUP))
		return false;
	if (fds->count > JOB_DESCRIPTION_FD)
		job_read_description(fds->items[JOB_DESCRIPTION_FD], &command, &variables);
	masking_add_variables(variables.items);
	send_terms(&control->target, client);
	if (check_room(control, &problem) < 0 ||
	    (control->target.is_for_ci && ci_refuse_tokens(&variables, &problem) < 0)) {
		refuse_job(client, &problem);
		return true;
	}
	if (fds->count == JOB_FD_COUNT && add_terminal(fds->items[JOB_TERMINAL_FD], &problem) < 0) {
		refuse_job(client, &problem);
		return true;
	}
	host_moves_check(control->target.host_moves);
	services_expire_links(control->target.services);
	if (command.count == 0 || order_job(control, request->deadline, fds) < 0)
		return false;
	client->job = control->last_job;
	job_steps_begin(&control->steps, client->job, STEP_OF_EXEC, command.items,
			text_equal(request->text, CONTROL_AWAIT_CLIENT));
	return true;
}

static void record_grant(const struct control_server *control, const char *option,
			 const char *value)
{
	audit_write(&control->target.outcome->audit, "allow",
		    json_pack("{s:s, s:o}", "option", option, "rule", json_of_text(value)));
}

static void allow_in_network(struct control_server *control, const struct client *client,
			     const struct control_request *request)
{
	struct network *network = control->target.network;
	const bool is_port = request->kind == CONTROL_PUBLISH;
	const bool is_http = request->kind == CONTROL_ALLOW_HTTP;
	struct problem problem = {0};
	scoped_writer tail = {0};
	const int err = is_port	  ? network_publish(network, request->text, &tail, &problem)
			: is_http ? network_allow_http(network, request->text, &problem)
				  : network_allow(network, request->text, &problem);
	scoped_free char *caveat =
		is_port || is_http ? NULL : network_caveat(network, request->text);

	if (caveat)
		wire_put_string(&tail, caveat);
	if (err == 0)
		record_grant(control,
			     is_port   ? "publish"
			     : is_http ? "allow-http"
				       : "allow-net",
			     request->text);
	answer(client, err, problem.text, &tail);
}

static void allow_read(struct control_server *control, struct client *client, const char *path)
{
	struct problem problem = {0};
	const int result = shown_paths_begin(control->target.shown, control->target.supervisor,
					     path, &problem);

	client->awaits_path = result > 0;
	if (result <= 0)
		answer(client, result, problem.text, NULL);
}

void control_server_note_shown(struct control_server *control, int code)
{
	struct problem problem = {0};
	const char *path = shown_paths_end(control->target.shown, code, &problem);
	const int err = code == EAGAIN ? -EAGAIN : problem.text[0] ? -EIO : 0;

	if (path)
		record_grant(control, "allow-read", path);
	vector_for_each(client, &control->clients) {
		if (client->awaits_path)
			answer(client, err, problem.text, NULL);
		client->awaits_path = false;
	}
}

/* The latest are kept, if they do not all fit. */
static void list_denials(const struct control_server *control, const struct client *client)
{
	json_t *denials = must_have(denials_as_json(control->target.outcome));
	scoped_writer text = {0};

	while (json_dumpb(denials, NULL, 0, JSON_COMPACT) > EVENT_TAIL_LIMIT / 2)
		json_array_remove(denials, 0);

	scoped_free char *dumped = must_have(json_dumps(denials, JSON_COMPACT));

	json_decref(denials);
	wire_put_string(&text, dumped);
	answer(client, 0, "", &text);
}

static void tell_home(const struct control_server *control, const struct client *client)
{
	scoped_writer text = {0};

	wire_put_string(&text, control->target.home ? control->target.home : "");
	answer(client, 0, "", &text);
}

static bool pause_for(const struct control_server *control, struct client *client,
		      bool stops_guests)
{
	vector_for_each(other, &control->clients)
		if (host_fd_valid(other->pause))
			return false;
	return pause_begin(control->target.supervisor, control->target.sandbox, client->socket,
			   stops_guests, &client->pause) == 0;
}

static void hand_to_watchers(struct control_server *control, struct client *client, bool can_answer)
{
	epoll_ctl(control->epoll.raw, EPOLL_CTL_DEL, client->socket.raw, NULL);
	watchers_add(control->watchers, &client->socket, can_answer);
}

/* Returns false if the client is to be dropped. */
static bool take_request(struct control_server *control, struct client *client)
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
		return start_job(control, client, &request, &fds);
	if (request.kind == CONTROL_PAUSE)
		return pause_for(control, client, !text_equal(request.text, PAUSE_JOURNAL_ONLY));
	if (request.kind == CONTROL_WATCH || request.kind == CONTROL_WATCH_AND_ANSWER) {
		hand_to_watchers(control, client, request.kind == CONTROL_WATCH_AND_ANSWER);
		return false;
	}
	if (request.kind == CONTROL_ALLOW_NET || request.kind == CONTROL_ALLOW_HTTP ||
	    request.kind == CONTROL_PUBLISH)
		allow_in_network(control, client, &request);
	else if (request.kind == CONTROL_ALLOW_READ)
		allow_read(control, client, request.text);
	else if (request.kind == CONTROL_DENIALS)
		list_denials(control, client);
	else if (request.kind == CONTROL_HOME)
		tell_home(control, client);
	/* The runner has long since collected the file of the step that started the sandbox. */
	if (request.kind == CONTROL_STOP && request.text[0])
		setenv("GITHUB_STEP_SUMMARY", request.text, true);
	client->wants_stop = request.kind == CONTROL_STOP;
	control->stop_wanted |= client->wants_stop;
	return true;
}

static void record_limit(const struct control_server *control, const char *name)
{
	audit_write(&control->target.outcome->audit, "limit",
		    json_pack("{s:s, s:s}", "limit", name, "effect", "ended_command"));
}

/* Returns false if the client is to be dropped. */
static bool take_order(struct control_server *control, const struct client *client)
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
	if (size == sizeof(message))
		job_steps_client_left(&control->steps, client->job, &message);
	if (size != sizeof(order))
		return false;
	order.job = client->job;
	if (order.job && order.kind != ORDER_START_JOB && order.kind != ORDER_SHOW)
		supervisor_order(control->target.supervisor, order, NULL);
	return true;
}

static void drain(struct control_server *control, struct host_fd *output)
{
	static char discarded[65536];
	const long size = checked(read(output->raw, discarded, sizeof(discarded)));

	if (size > 0 || size == -EAGAIN)
		return;
	unwatch(control, output);
	vector_remove(&control->drains, output);
}

void control_server_advance(struct control_server *control)
{
	struct epoll_event event;

	if (epoll_wait(control->epoll.raw, &event, 1, 0) != 1)
		return;
	if (control->output.pipe.raw == event.data.fd) {
		if (detached_output_advance(&control->output))
			return;
		epoll_ctl(control->epoll.raw, EPOLL_CTL_DEL, event.data.fd, NULL);
		detached_output_close(&control->output);
		return;
	}
	vector_for_each(output, &control->drains) {
		if (output->raw == event.data.fd) {
			drain(control, output);
			return;
		}
	}
	vector_for_each(client, &control->clients) {
		if (client->socket.raw != event.data.fd)
			continue;
		if (!(client->has_asked ? take_order(control, client)
					: take_request(control, client)))
			drop_client(control, client);
		return;
	}
	accept_client(control);
}

static void give_account(const struct control_server *control, const struct client *client)
{
	scoped_free char *account = job_steps_account(&control->steps, client->job);
	scoped_writer tail = {0};

	if (!account)
		return;
	wire_put_string(&tail, account);
	tell(client, &(struct supervisor_event){.kind = EVENT_JOB_ACCOUNT}, &tail);
}

void control_server_forward(struct control_server *control, const struct supervisor_event *event,
			    struct wire_reader tail)
{
	const struct wire_writer bytes = {.data = (uint8_t *)tail.next, .size = tail.left};
	struct supervisor_event own = *event;

	/* The line goes out ahead of the job's end. */
	outcome_hit_limit(control->target.outcome, event->usage.ended_by, true);
	if (event->kind == EVENT_JOB_ENDED && event->code != 0 &&
	    !control->target.outcome->is_quiet)
		profile_use_tell(&control->target.outcome->calls);
	job_steps_hear(&control->steps, event);
	own.job = 0;
	own.usage.ended_by = LIMIT_NONE;
	vector_for_each(client, &control->clients) {
		if (client->job != event->job)
			continue;
		if (event->kind == EVENT_JOB_ENDED)
			give_account(control, client);
		tell(client, &own, &bytes);
	}
}

/* Nobody has waited for that command, so this may be the first news of its failure. */
static void tell_detached_failure(const struct control_server *control)
{
	const json_t *step = control->output.step;
	const json_int_t status = json_integer_value(json_object_get(step, "exit_status"));
	const char *cause = json_string_value(json_object_get(step, "cause"));

	if (status != 0 && !control->target.outcome->is_quiet &&
	    (text_equal(cause, "exited") || text_equal(cause, "signaled")))
		say("the detached command had ended with status %d", (int)status);
}

void control_server_stop_listening(struct control_server *control, struct host_fd directory)
{
	vector_for_each(client, &control->clients)
		give_account(control, client);
	job_steps_finish(&control->steps);
	detached_output_close(&control->output);
	tell_detached_failure(control);
	if (host_fd_valid(control->listener))
		unlinkat(directory.raw, CONTROL_SOCKET, 0);
	host_fd_close(&control->listener);
	host_fd_close(&control->epoll);
	vector_for_each(client, &control->clients) {
		if (host_fd_valid(client->pause)) {
			poll_until(client->socket, POLLRDHUP, NEVER);
			pause_end(control->target.sandbox, &client->pause);
		}
	}
}

void control_server_note_growth(const struct control_server *control)
{
	compaction_consider(control->target.sandbox);
}

void control_server_tell_failure(struct control_server *control)
{
	vector_for_each(client, &control->clients)
		if (client->wants_stop)
			answer(client, -EIO, "", NULL);
}

void control_server_free(struct control_server **owner)
{
	scoped_free struct control_server *control = move_pointer(owner);

	say_also_to((struct say_listener){0});
	vector_for_each(client, &control->clients)
		host_fd_close(&client->socket);
	vector_for_each(output, &control->drains)
		host_fd_close(output);
	watchers_free(&control->watchers);
	detached_output_free(&control->output);
	vector_clear(&control->clients);
	vector_clear(&control->drains);
	host_fd_close(&control->listener);
	host_fd_close(&control->epoll);
}
