#include "review/monitor.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/seqpacket.h"
#include "cli/status.h"
#include "review/relayed_calls.h"
#include "review/writer_client.h"
#include "state/frozen_store.h"
#include "state/review_client.h"

enum {
	MOST_OFFERS = 8,
	LARGEST_REQUEST = 64 << 10,
};

static const int forwarded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static struct {
	struct offer {
		monitor_task *task;
		void *self;
	} offers[MOST_OFFERS];
	size_t offer_count;
	struct workspace workspace;
	const struct sandbox *changed; /* the one that is locked or paused for a change, or NULL */
	struct host_fd channel;
	/* Each is 0 before it is reaped, since its id can then pass to another process. */
	pid_t child;
	pid_t writer;
} monitor = {.workspace.directory = {-1}, .channel = {-1}};

void monitor_offer(monitor_task *task, void *self)
{
	if (monitor.offer_count == MOST_OFFERS || host_fd_valid(monitor.channel))
		abort();
	monitor.offers[monitor.offer_count++] = (struct offer){task, self};
}

int monitor_ask(monitor_task *task, void *self, char *const *words)
{
	scoped_writer request = {0};
	uint32_t index = 0;
	int result = -EPIPE;

	while (index < monitor.offer_count &&
	       (monitor.offers[index].task != task || monitor.offers[index].self != self))
		index++;
	wire_put_u32(&request, index);
	wire_put_list(&request, words);
	if (request.failed || request.size > LARGEST_REQUEST)
		return -E2BIG;
	fflush(NULL);
	if (seqpacket_send(monitor.channel, request.data, request.size, NULL, 0) == 0)
		seqpacket_receive(monitor.channel, &result, sizeof(result), NULL, 0);
	return result;
}

const char *monitor_make_workspace(const struct sandbox *sandbox)
{
	monitor.workspace = workspace_make(sandbox);
	return monitor.workspace.path;
}

void monitor_note_change(const struct sandbox *sandbox)
{
	monitor.changed = sandbox;
}

/* The new journal may have no use for the frozen layer. That of an interrupted apply may. */
static void free_frozen(const struct sandbox *sandbox)
{
	scoped_fd state = HOST_FD_NONE;

	if (!review_was_interrupted(sandbox))
		frozen_drop_stale_links(sandbox->directory);
	if (directory_open(sandbox->directory, "../..", &state) == 0)
		frozen_sweep(state);
}

const char *monitor_workspace(void)
{
	return monitor.workspace.path;
}

static int run_task(uint32_t index, struct wire_reader *request)
{
	scoped_free char *const *words = wire_get_list(request);

	if (request->failed || index >= monitor.offer_count)
		return -EPROTO;
	return monitor.offers[index].task(monitor.offers[index].self, words);
}

static bool serve_one(struct host_fd channel, const struct confinement *confinement)
{
	static uint8_t bytes[LARGEST_REQUEST];
	scoped_passed_fds fds = {0};
	scoped_passed_fds opened = {0};
	const ssize_t size = seqpacket_receive(channel, bytes, sizeof(bytes), &fds, 0);

	if (size <= 0)
		return false;

	struct wire_reader request = {bytes, (size_t)size, false};
	const uint32_t index = wire_get_u32(&request);
	const int result = index == RELAYED_CALL ? relayed_calls_serve(confinement, bytes,
								       (size_t)size, &fds, &opened)
						 : run_task(index, &request);

	return seqpacket_send(channel, &result, sizeof(result), &opened, 0) == 0;
}

static void forward(int signal)
{
	const int saved_errno = errno;

	if (monitor.writer)
		kill(monitor.writer, signal);
	if (monitor.child)
		kill(monitor.child, signal);
	errno = saved_errno;
}

static void forward_signals(void)
{
	const struct sigaction action = {.sa_handler = forward, .sa_flags = SA_RESTART};
	struct sigaction before;

	for (size_t i = 0; i < ARRAY_LENGTH(forwarded); i++) {
		if (sigaction(forwarded[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(forwarded[i], &action, NULL);
	}
}

/* It reaps the process, since the init of a container may not. */
static siginfo_t await(volatile pid_t *process)
{
	const pid_t pid = *process;
	siginfo_t end = {.si_code = CLD_EXITED};

	end.si_status = STATUS_FAILED;
	if (!pid)
		return end;
	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &end, WEXITED | WNOWAIT));
	*process = 0;
	waitpid(pid, NULL, WNOHANG);
	return end;
}

/* The sandbox's lock and its pause end with this process, so nothing is closed by hand. */
__attribute__((noreturn)) static void finish(void)
{
	const siginfo_t end = await(&monitor.child);

	await(&monitor.writer);
	workspace_remove(&monitor.workspace);
	if (monitor.changed)
		free_frozen(monitor.changed);
	if (end.si_code == CLD_EXITED)
		_exit(end.si_status);
	prctl(PR_SET_DUMPABLE, 0); /* the child's core file is the one of interest */
	signal(end.si_status, SIG_DFL);
	raise(end.si_status);
	_exit(STATUS_SIGNAL_BASE + end.si_status);
}

static int become_child(pid_t parent, const struct confinement *confinement)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(STATUS_FAILED);
	return confinement_enter(confinement, monitor.channel);
}

int monitor_split(struct host_fd data)
{
	scoped_fd ours = HOST_FD_NONE;
	const struct confinement confinement = {monitor.workspace.directory, data};
	const pid_t parent = getpid();
	sigset_t blocked;
	sigset_t before;
	int err = seqpacket_pair(&ours, &monitor.channel);

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_LENGTH(forwarded); i++)
		sigaddset(&blocked, forwarded[i]);
	fflush(NULL);
	signal(SIGCHLD, SIG_DFL); /* if it is ignored, the child's status would be lost */
	sigprocmask(SIG_BLOCK, &blocked, &before);
	monitor.child = err < 0 ? err : (pid_t)checked(fork());
	if (monitor.child > 0) {
		monitor.writer = writer_let_go();
		forward_signals();
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (monitor.child == 0)
		return become_child(parent, &confinement);
	if (monitor.child < 0) {
		workspace_remove(&monitor.workspace);
		return monitor.child;
	}
	host_fd_close(&monitor.channel);
	while (serve_one(ours, &confinement))
		continue;
	host_fd_close(&ours);
	finish();
}
