/* What the process that parses a guest's files can still do. Each test confines a child. */
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "review/monitor.h"
#include "tests/unit/layer_test.h"

/* For the child, in which cmocka's assertions would go on to the next test. */
#define EXPECT(condition)                                                    \
	do {                                                                 \
		if (!(condition)) {                                          \
			dprintf(STDERR_FILENO, "line %d fails\n", __LINE__); \
			_exit(1);                                            \
		}                                                            \
	} while (0)
#define FILTERED(call) EXPECT((call) < 0 && errno == ENOSYS)
#define DENIED(call) EXPECT((call) < 0 && (errno == EACCES || errno == EXDEV))

#define SANDBOX "state/sandboxes/s/"

enum {
	CHANGES = 1,
	NO_LANDLOCK = 2,
};

static void hide_landlock(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	EXPECT(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset),
				0) == 0);
	EXPECT(seccomp_load(filter) == 0);
}

static void in_confinement(struct site *site, unsigned flags, void (*attempt)(void))
{
	const struct sandbox sandbox = {.directory = site->sandbox, .path = site->sandbox_path};
	scoped_fd project = HOST_FD_NONE;
	int status;

	assert_int_equal(host_fd_open(site->project, O_RDONLY, &project), 0);
	write_file(project, "file", "text", 4);
	write_file(site->sandbox, "info", "", 0);

	const pid_t child = fork();

	if (child == 0) {
		if (flags & NO_LANDLOCK)
			hide_landlock();
		EXPECT(chdir(site->path) == 0);
		EXPECT(symlink(monitor_make_workspace(&sandbox), "work") == 0);
		EXPECT(monitor_split(flags & CHANGES ? site->layer->scratch.data : HOST_FD_NONE) ==
		       0);
		attempt();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_int_equal(directory_remove(project, "../work"), 0);
}

static void try_calls(void)
{
	const int file = open("project/file", O_RDONLY);
	int ends[2];

	EXPECT(file >= 0);
	FILTERED(socket(AF_UNIX, SOCK_STREAM, 0));
	FILTERED(socket(AF_INET, SOCK_DGRAM, 0));
	FILTERED(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	FILTERED(kill(getppid(), 0));
	FILTERED(tgkill(getppid(), getppid(), 0));
	FILTERED(fcntl(file, F_SETOWN, getppid()));
	FILTERED(process_vm_readv(getppid(), NULL, 0, NULL, 0, 0));
	FILTERED(execl("project/file", "file", NULL));
	FILTERED(ioctl(file, TIOCSTI, "x"));
	FILTERED(fchmod(file, 0777));
	FILTERED(chmod("project/file", 0777));
	FILTERED(fchown(file, getuid(), getgid()));
	FILTERED(fsetxattr(file, "user.x", "", 0, 0));
	DENIED(futimens(file, NULL));
	FILTERED(truncate("project/file", 0));
	FILTERED(open("project/file", O_RDONLY | O_TRUNC));
	FILTERED(open("project/new", O_RDONLY | O_CREAT, 0600));
	FILTERED(mkfifo("project/fifo", 0600));
#ifndef CORDON_SANITIZED
	FILTERED(fork());
	FILTERED(syscall(SYS_ptrace, -1, getpid(), 0, 0));
#endif
}

static void the_filter_refuses_all_but_work_on_files(void **state)
{
	in_confinement(*state, 0, try_calls);
}

static void try_writes(void)
{
	EXPECT(mkdir("work/d", 0700) == 0);
	EXPECT(open("work/d/f", O_WRONLY | O_CREAT, 0600) >= 0);
	EXPECT(symlink(realpath("project", NULL), "work/way") == 0);
	EXPECT(symlink("way/file", "work/link") == 0);
	EXPECT(open("work/link", O_RDONLY) >= 0 && open("work/link", O_WRONLY) < 0);
	DENIED(open("work/way/file", O_WRONLY));
	DENIED(utimensat(AT_FDCWD, "work/..", NULL, 0));
	DENIED(open("/proc/self/mem", O_RDWR));
	DENIED(open("project/file", O_WRONLY));
	DENIED(open("project/new", O_WRONLY | O_CREAT, 0600));
	DENIED(unlink("project/file"));
	DENIED(link("project/file", "work/twin"));
	DENIED(rename("project/file", "work/taken"));
	DENIED(rename("work/d/f", "project/file"));
	/* These say which project is to be written, and what is to be done to it. */
	DENIED(open(SANDBOX "info", O_WRONLY));
	DENIED(rename("work/d/f", SANDBOX "info"));
	DENIED(mkdir(SANDBOX "apply", 0700));
}

static void try_writes_in_a_look(void)
{
	try_writes();
	DENIED(open(SANDBOX "data/f1", O_WRONLY | O_CREAT, 0600));
}

static void try_writes_in_a_change(void)
{
	try_writes();
	EXPECT(futimens(open(SANDBOX "data/f1", O_WRONLY | O_CREAT, 0600), NULL) == 0);
	DENIED(symlink("/", SANDBOX "data/f2"));
}

static void a_look_writes_only_its_workspace(void **state)
{
	in_confinement(*state, 0, try_writes_in_a_look);
	in_confinement(*state, NO_LANDLOCK, try_writes_in_a_look);
}

static void a_change_writes_backing_files_too(void **state)
{
	in_confinement(*state, CHANGES, try_writes_in_a_change);
	in_confinement(*state, CHANGES | NO_LANDLOCK, try_writes_in_a_change);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LAYER_TEST(the_filter_refuses_all_but_work_on_files),
		LAYER_TEST(a_look_writes_only_its_workspace),
		LAYER_TEST(a_change_writes_backing_files_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
