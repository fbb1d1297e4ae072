#include "supervisor/event_loop.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/monotonic.h"
#include "protocol/flat.h"
#include "protocol/granted.h"
#include "supervisor/fastpath/affinity.h"
#include "supervisor/jobs.h"
#include "supervisor/limits/limits.h"
#include "supervisor/observe/crashes.h"
#include "supervisor/observe/tracing.h"
#include "supervisor/ptrace/early_stops.h"
#include "supervisor/ptrace/park.h"
#include "supervisor/ptrace/pause.h"
#include "supervisor/ptrace/replace_fds.h"
#include "supervisor/ptrace/request.h"
#include "supervisor/tracer.h"

/* Busy guests must not keep the launcher's orders from being read. */
enum {
	ROUND_MS = 5
};

static void show_more(struct passed_fds *fds)
{
	void *more = NULL;
	int err = fds->count == SHOW_FD_COUNT
			  ? flat_read(fds->items[SHOW_VIEW_FD], sizeof(struct view), &more)
			  : -EMFILE;

	if (err == 0)
		err = vfs_widen(more, &fds->items[SHOW_SOCKET_FD]);
	launcher_send(&(struct supervisor_event){.kind = EVENT_SHOWN, .code = -err}, NULL);
}

static void take_order(void)
{
	scoped_passed_fds fds = {0};
	struct supervisor_order order = {0};

	if (seqpacket_receive(supervisor.channel, &order, sizeof(order), &fds, 0) !=
		    sizeof(order) ||
	    (order.kind == ORDER_END && order.job == 0))
		tracer_end_sandbox();
	else if (order.kind == ORDER_START_JOB)
		jobs_start(order.job, order.signal, &fds);
	else if (order.kind == ORDER_PAUSE && fds.count > 0)
		pause_begin(host_fd_move(&fds.items[0]), order.signal == SIGSTOP);
	else if (order.kind == ORDER_SHOW)
		show_more(&fds);
	else if (order.kind == ORDER_LIST_PROCESSES)
		jobs_tell_processes(
			&(struct supervisor_event){.kind = EVENT_PROCESSES, .job = order.job});
	else
		jobs_signal(order);
	if (order.kind == ORDER_SIGNAL_ALL)
		tracer_wind_down();
}

static int sooner(int left, int right)
{
	return left < 0 || (right >= 0 && right < left) ? right : left;
}

static void wait_for_work(struct host_fd child_signals, int timeout)
{
	const bool takes_orders = jobs_are_ready() && !sandbox_is_ending() && !pause_is_under_way();

	timeout = sooner(timeout, vfs_host_edits_tick()); /* this may close a source */

	struct pollfd sources[] = {
		{.fd = child_signals.raw, .events = POLLIN},
		{.fd = supervisor.wakeup.raw, .events = POLLIN},
		{.fd = takes_orders ? supervisor.channel.raw : -1, .events = POLLIN},
		{.fd = vfs_inotify_fd().raw, .events = POLLIN},
		{.fd = supervisor.to_init.raw, .events = POLLIN},
		{.fd = vfs_host_edits_fd().raw, .events = POLLIN},
	};
	struct signalfd_siginfo signal;
	eventfd_t wakeups;

	timeout = sooner(timeout, sooner(park_wake_due(), early_stops_expire()));
	timeout = sooner(timeout, sooner(affinity_service(), limits_tick()));
	if (poll(sources, ARRAY_LENGTH(sources), timeout) <= 0)
		return;
	if (sources[0].revents && read(child_signals.raw, &signal, sizeof(signal)) < 0)
		abort();
	if (sources[1].revents)
		eventfd_read(supervisor.wakeup.raw, &wakeups);
	if (sources[5].revents)
		vfs_host_edits_read();
	if (sources[2].revents)
		take_order();
	if (sources[3].revents)
		vfs_inotify_dispatch();
	if (sources[4].revents)
		jobs_hear_init();
	if (limits_ended_by() != LIMIT_NONE)
		tracer_end_sandbox();
}

static int tend_locks(void)
{
	static bool is_stale;
	const int timeout = vfs_locks_tick(&is_stale);

	is_stale = is_stale && !request_start(replace_fds_begin);
	return is_stale ? 1 : timeout;
}

int event_loop_run(struct host_fd child_signals)
{
	for (int timeout = 0;;) {
		wait_for_work(child_signals, timeout);
		stop_accept_deferred();

		const int64_t round_end = monotonic_ms() + ROUND_MS;
		int result = 1;

		while (result > 0 && monotonic_ms() < round_end)
			result = tracer_handle_event();
		if (result < 0)
			return tracer_command_status();
		timeout = sooner(tend_locks(), result > 0 ? 0 : -1);
		timeout = sooner(timeout, requests_advance(tracing_end_call));
		timeout = sooner(timeout, crashes_advance());
		timeout = sooner(timeout, pause_advance());
	}
}
