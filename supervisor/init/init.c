#include "supervisor/init/init.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/init/commands.h"
#include "protocol/loader.h"
#include "supervisor/limits/shared_maps.h"
#include "supervisor/walls/walls.h"
#include "syscalls/table.h"

#ifndef SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
#define SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV (1UL << 5)
#endif

struct init_report {
	enum setup_step step;
	int err;
};

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static int lead_session(struct host_fd terminal)
{
	if (setsid() < 0 || (host_fd_valid(terminal) && ioctl(terminal.raw, TIOCSCTTY, 0) < 0))
		return last_error();
	return 0;
}

/* With a limit of one byte the kernel writes no core, and pipes none to a host program either. */
static int set_limits(const struct inheritance *inheritance)
{
	if (setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1}) < 0 &&
	    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) < 0)
		return last_error();
	if (setrlimit(RLIMIT_NOFILE, &inheritance->descriptors) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_NAME, INIT_NAME) < 0)
		return last_error();
	return 0;
}

static int load_filter(struct host_fd *listener)
{
	const unsigned flags =
		SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
	struct sock_fprog filter;

	syscall_guest_filter(&filter);
	return host_fd_adopt(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter),
			     listener);
}

static struct init_report confine(const struct init_setup *setup, struct host_fd *listener)
{
	struct init_report report = {STEP_TERMINAL, lead_session(setup->plan->terminal)};

	if (report.err == 0)
		report = (struct init_report){STEP_RESOURCES, set_limits(&setup->inheritance)};
	if (report.err == 0)
		report =
			(struct init_report){STEP_WALLS, walls_confine_guests(setup->landlock_abi)};
	if (report.err == 0)
		report = (struct init_report){STEP_FILTER, shared_maps_load_filter(setup->plan)};
	if (report.err == 0)
		report = (struct init_report){STEP_FILTER, load_filter(listener)};
	return report;
}

static void send_report(struct host_fd gate, struct init_report report, struct host_fd listener)
{
	union descriptor_message control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
	struct iovec data = {&report, sizeof(report)};
	struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

	if (report.err == 0) {
		memcpy(CMSG_DATA(&control.header), &listener.raw, sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	if (syscall(SYS_sendmsg, gate.raw, &message, MSG_NOSIGNAL, UNTRAPPED_MARK) < 0 ||
	    report.err < 0)
		_exit(1);
}

static struct init_report receive_report(struct host_fd gate, struct host_fd *listener)
{
	union descriptor_message control = {0};
	struct init_report report;
	struct iovec data = {&report, sizeof(report)};
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = sizeof(control)};

	if (recvmsg(gate.raw, &message, MSG_CMSG_CLOEXEC) != sizeof(report))
		return (struct init_report){STEP_FILTER, -EPIPE};
	if (report.err == 0 && control.header.cmsg_type != SCM_RIGHTS)
		return (struct init_report){STEP_RESOURCES, -EMFILE};
	if (report.err == 0)
		memcpy(&listener->raw, CMSG_DATA(&control.header), sizeof(int));
	return report;
}

static void close_all_but(const struct host_fd kept[], size_t count)
{
	for (unsigned first = STDERR_FILENO + 1;;) {
		unsigned next_kept = UINT_MAX;

		for (size_t i = 0; i < count; i++) {
			if ((unsigned)kept[i].raw >= first && (unsigned)kept[i].raw < next_kept)
				next_kept = (unsigned)kept[i].raw;
		}
		if (next_kept > first && close_range(first, next_kept - 1, 0) < 0)
			_exit(1);
		if (next_kept == UINT_MAX)
			return;
		first = next_kept + 1;
	}
}

static _Noreturn void be_init(const struct init_setup *setup, struct host_fd loader,
			      struct host_fd gate)
{
	struct host_fd listener = HOST_FD_NONE;
	char go;

	if (host_fd_valid(setup->plan->cgroup) &&
	    host_fd_write_all(setup->plan->cgroup, "0", 1) < 0)
		send_report(gate, (struct init_report){STEP_CGROUP, last_error()}, listener);
	close_all_but((struct host_fd[]){loader, gate, setup->plan->terminal}, 3);

	struct init_report report = confine(setup, &listener);

	send_report(gate, report, listener);
	host_fd_close(&listener);
	if (read(gate.raw, &go, 1) != 1)
		_exit(1);
	init_run_commands(setup, gate);
}

int init_start(struct sandbox *sandbox, const struct init_setup *setup, struct host_fd *gate)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return last_error();

	scoped_fd ours = {ends[0]};
	scoped_fd theirs = {ends[1]};

	sandbox->init = fork();
	if (sandbox->init < 0)
		return last_error();
	if (sandbox->init == 0)
		be_init(setup, sandbox->loader, theirs);
	*gate = host_fd_move(&ours);
	return 0;
}

int init_await(struct sandbox *sandbox, struct host_fd gate, enum setup_step *failed_step)
{
	struct init_report report = receive_report(gate, &sandbox->listener);

	if (report.err < 0)
		*failed_step = report.step;
	return report.err;
}

int init_release(struct host_fd gate)
{
	return host_fd_write_all(gate, "", 1);
}
