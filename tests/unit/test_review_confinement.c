/* What the process that parses a guest's files can still do. Each test confines a child. */
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/confine.h"
#include "review/confinement.h"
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

static void in_confinement(struct site *site, bool changes, void (*attempt)(void))
{
	scoped_fd workspace = HOST_FD_NONE;
	scoped_fd project = HOST_FD_NONE;
	int status;

	assert_int_equal(directory_make(site->sandbox, "tmp", &workspace), 0);
	assert_int_equal(host_fd_open(site->project, O_RDONLY, &project), 0);
	write_file(project, "file", "text", 4);
	write_file(site->sandbox, "info", "", 0);

	const pid_t child = fork();

	if (child == 0) {
		EXPECT(chdir(site->path) == 0);
		EXPECT(confinement_enter(&(struct confinement){
			       workspace, changes ? site->layer->scratch.data : HOST_FD_NONE}) ==
		       0);
		attempt();
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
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
	FILTERED(futimens(file, NULL));
	FILTERED(truncate("project/file", 0));
	FILTERED(open("project/file", O_RDONLY | O_TRUNC));
	FILTERED(mkfifo("project/fifo", 0600));
#ifndef CORDON_SANITIZED
	FILTERED(fork());
	FILTERED(syscall(SYS_ptrace, -1, getpid(), 0, 0));
#endif
}

static void the_filter_refuses_all_but_work_on_files(void **state)
{
	in_confinement(*state, false, try_calls);
}

static void try_writes(void)
{
	EXPECT(mkdir(SANDBOX "tmp/d", 0700) == 0);
	EXPECT(open(SANDBOX "tmp/d/f", O_WRONLY | O_CREAT, 0600) >= 0);
	EXPECT(symlink("../../../../project/file", SANDBOX "tmp/link") == 0);
	DENIED(open(SANDBOX "tmp/link", O_WRONLY));
	DENIED(open("project/file", O_WRONLY));
	DENIED(open("project/new", O_WRONLY | O_CREAT, 0600));
	DENIED(unlink("project/file"));
	DENIED(link("project/file", SANDBOX "tmp/twin"));
	DENIED(rename("project/file", SANDBOX "tmp/taken"));
	DENIED(rename(SANDBOX "tmp/d/f", "project/file"));
	/* These say which project is to be written, and what is to be done to it. */
	DENIED(open(SANDBOX "info", O_WRONLY));
	DENIED(rename(SANDBOX "tmp/d/f", SANDBOX "info"));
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
	if (confine_landlock_abi() == 0)
		skip(); /* this host has no Landlock */
	in_confinement(*state, false, try_writes_in_a_look);
}

static void a_change_writes_backing_files_too(void **state)
{
	if (confine_landlock_abi() == 0)
		skip(); /* this host has no Landlock */
	in_confinement(*state, true, try_writes_in_a_change);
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
