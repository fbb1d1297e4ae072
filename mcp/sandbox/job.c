#include "mcp/sandbox/job.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/status.h"
#include "protocol/job.h"
#include "protocol/job_terms.h"

enum {
	LOOK_MS = 20,
	/* Only a paused sandbox, or one that forks without end, takes this long to die. */
	KILLING_MS = 5000,
};

/* The first failure is the cause of any other. Takes `text`. */
static void fail(struct job *job, int status, char *text)
{
	if (job->failure || job->phase == JOB_ENDED) {
		free(text);
		return;
	}
	job->failure = text;
	job->status = status;
}

static void disconnect(struct job *job, const char *reason)
{
	fail(job, STATUS_FAILED, text_copy(reason));
	remote_close(&job->remote);
	job->phase = JOB_ENDED;
	job->is_stopping = false;
}

static void submit(struct job *job, const char *sandbox, enum control_kind kind,
		   const struct passed_fds *fds)
{
	struct problem problem = {0};
	int err = remote_connect(&job->remote, sandbox, &problem);

	if (err == 0)
		err = remote_request(&job->remote, (struct control_request){.kind = kind}, fds,
				     &problem);
	if (err < 0)
		disconnect(job, err == -ESRCH ? "the sandbox has ended" : problem.text);
}

void job_start(struct job *job, const struct job_order *order)
{
	scoped_passed_fds fds = {{HOST_FD_NONE, HOST_FD_NONE, HOST_FD_NONE, HOST_FD_NONE},
				 JOB_TERMINAL_FD};
	struct host_fd *streams = fds.items + JOB_FIRST_STREAM_FD;
	int err = control_describe_job(order->directory, order->argv, NULL,
				       &fds.items[JOB_DESCRIPTION_FD]);

	if (err == 0)
		err = host_fd_sealed("cordon-input", 0, order->input.next, order->input.left,
				     &streams[STDIN_FILENO]);
	if (err == 0)
		err = capture_open(&job->output, &streams[STDOUT_FILENO]);
	if (err == 0)
		err = host_fd_valid(order->errors)
			      ? host_fd_duplicate(order->errors, &streams[STDERR_FILENO])
			      : capture_open(&job->errors, &streams[STDERR_FILENO]);
	if (err == 0)
		submit(job, order->sandbox, CONTROL_EXEC, &fds);
	else
		disconnect(job, strerror(-err));
}

void job_ask_for_denials(struct job *job, const char *sandbox)
{
	submit(job, sandbox, CONTROL_DENIALS, NULL);
}

static void order(const struct job *job, enum supervisor_order_kind kind, int signal)
{
	/* If the launcher is gone, the socket says so next. */
	supervisor_order(job->remote.socket, (struct supervisor_order){kind, signal, 0}, NULL);
}

void job_stop(struct job *job)
{
	if (job->is_stopping || !host_fd_valid(job->remote.socket))
		return;
	job->is_stopping = true;
	job->next_look = clock_now();
	/* The supervisor signals a group only while its command lives. */
	job->kill_at = job->next_look + (job->phase == JOB_ENDED ? 0 : GRACE_MS);
	order(job, ORDER_SIGNAL_GROUP, SIGTERM);
	order(job, ORDER_SIGNAL_GROUP, SIGCONT);
}

static void go_on_stopping(struct job *job)
{
	const uint64_t now = clock_now();

	if (!job->is_stopping || now < job->next_look)
		return;
	job->next_look = now + LOOK_MS;
	if (now >= job->kill_at + KILLING_MS)
		disconnect(job, "it was killed, and has not ended yet");
	else if (job->phase == JOB_ENDED)
		order(job, ORDER_LIST_PROCESSES, 0);
	else if (now >= job->kill_at)
		order(job, ORDER_END, 0);
}

/* The supervisor makes sure that what it is told to kill is still a guest. */
static void look_at_session(struct job *job, struct wire_reader ids)
{
	bool is_empty = true;

	while (ids.left >= sizeof(pid_t)) {
		const pid_t pid = (pid_t)wire_get_u32(&ids);

		if (getsid(pid) != job->session)
			continue;
		is_empty = false;
		if (clock_now() >= job->kill_at)
			order(job, ORDER_KILL_PROCESS, pid);
	}
	job->is_stopping = !is_empty;
}

static void note_not_started(struct job *job, const struct supervisor_event *event)
{
	const int status = event->code == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;

	if (event->code == ENOTDIR)
		fail(job, status, text_copy("the sandbox has no such directory"));
	else if (event->object[0])
		fail(job, status,
		     text_format("its interpreter '%s' is not in the sandbox", event->object));
	else
		fail(job, status,
		     text_format("cannot start the program: %s", strerror(event->code)));
}

static void note_end(struct job *job, const struct supervisor_event *event)
{
	if (!job->failure)
		job->status = WIFEXITED(event->code) ? WEXITSTATUS(event->code)
						     : STATUS_SIGNAL_BASE + WTERMSIG(event->code);
	job->session = event->pid;
	job->phase = JOB_ENDED;
}

static void take_event(struct job *job, const struct supervisor_event *event,
		       struct wire_reader tail)
{
	if (event->kind == EVENT_READY && job->obeys_output_limit) {
		job->output_limit = job_terms_decode(tail).output_limit;
	} else if (event->kind == EVENT_STARTED) {
		job->phase = JOB_RUNNING;
		job->has_started = true;
	} else if (event->kind == EVENT_NOT_STARTED) {
		note_not_started(job, event);
	} else if (event->kind == EVENT_JOB_ENDED) {
		note_end(job, event);
	} else if (event->kind == EVENT_PROCESSES && job->is_stopping) {
		look_at_session(job, tail);
	} else if (event->kind == EVENT_NOTICE) {
		scoped_free char *escaped = escape_text(event->object);
		scoped_free char *line = text_format("cordon: %s\n", escaped);

		capture_add(&job->notices, line, strlen(line));
	} else if (event->kind == EVENT_FINISHED) {
		const char *answer = wire_get_string(&tail);

		capture_add(&job->output, answer, strlen(answer));
		job->phase = JOB_ENDED;
	}
}

/* The launcher records this in the audit log, and kills the command. */
static void check_output_limit(struct job *job)
{
	const struct control_last_message message = {.printed_too_much = true};

	if (!job->output_limit || job->output.total + job->errors.total <= job->output_limit)
		return;
	job->output_limit = 0;
	host_fd_close(&job->output.pipe);
	host_fd_close(&job->errors.pipe);
	fail(job, STATUS_SIGNAL_BASE + SIGKILL,
	     text_copy("it was killed for printing more than --max-output allows"));
	seqpacket_send(job->remote.socket, &message, sizeof(message), NULL, 0);
}

void job_watch(const struct job *job, struct watches *watches)
{
	watches_add(watches, job->remote.socket, POLLIN);
	watches_add(watches, job->output.pipe, POLLIN);
	watches_add(watches, job->errors.pipe, POLLIN);
	if (job->is_stopping)
		watches_wake_at(watches, job->next_look);
}

/* Events come first, so that a job which has ended has all of its output. */
void job_advance(struct job *job)
{
	struct supervisor_event event;
	struct wire_reader tail;

	while (host_fd_valid(job->remote.socket) && poll_now(job->remote.socket, POLLIN)) {
		if (supervisor_next_event(job->remote.socket, &event, &tail) > 0)
			take_event(job, &event, tail);
		else
			disconnect(job, "the sandbox has ended");
	}
	capture_read(&job->output);
	capture_read(&job->errors);
	check_output_limit(job);
	go_on_stopping(job);
}

void job_free(struct job *job)
{
	remote_close(&job->remote);
	capture_free(&job->output);
	capture_free(&job->errors);
	capture_free(&job->notices);
	text_replace(&job->failure, NULL);
}
