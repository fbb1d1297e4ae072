/*
 * Starts workers round after round, and kills them in the middle of their calls. After each round
 * it prints the calls made so far, and at the end a line for each call: name, made, succeeded.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "protocol/init.h"
#include "syscalls/profile/profile.h"
#include "tests/fuzz/calls/calls.h"

enum {
	MOST_CALLS_PER_ROUND = 6000,
	POLL_MICROSECONDS = 3000,
	IDLE_POLLS = 10,
	LONGEST_ROOT = 64,
};

static bool runs_under_cordon(void)
{
	char path[32];
	char name[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/comm", getppid());

	scoped_fd file = {open(path, O_RDONLY)};

	return read(file.raw, name, sizeof(name) - 1) > 0 && strcmp(name, INIT_NAME "\n") == 0;
}

static volatile uid_t sender;

static void note_sender(UNUSED int number, siginfo_t *info, UNUSED void *context)
{
	sender = info->si_uid;
}

/* Under --root, getuid() gives 0. The user that a SIGCHLD names is the kernel's own. */
static uid_t real_user(void)
{
	const struct sigaction noting = {.sa_sigaction = note_sender,
					 .sa_flags = SA_SIGINFO | SA_RESETHAND | SA_RESTART};
	const pid_t child = sigaction(SIGCHLD, &noting, NULL) == 0 ? fork() : -1;

	if (child == 0)
		_exit(0);
	if (child < 0 || waitpid(child, NULL, 0) < 0)
		err(1, "cannot learn the real user");
	return sender;
}

static void limit(int resource, rlim_t most)
{
	if (setrlimit(resource, &(struct rlimit){most, most}) < 0)
		err(1, "cannot set limit %d", resource);
}

/* In a group of its own, so that no signal of a worker's reaches this process. */
static pid_t start_worker(struct board *board, int index, uint64_t seed)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "cannot start a worker");
	if (pid > 0)
		return pid;
	if (setpgid(0, 0) < 0)
		_exit(1);
	work(board, index, seed);
}

static void let_workers_run(struct dice *dice)
{
	struct board *board = dice->board;
	unsigned long seen = board->total;
	unsigned long enough = seen + 1 + below(dice, MOST_CALLS_PER_ROUND);

	for (int idle = 0; seen < enough && idle < IDLE_POLLS; seen = board->total) {
		usleep(POLL_MICROSECONDS);
		for (size_t i = 0; i < ARRAY_LENGTH(board->untimed); i++)
			if (board->untimed[i].tid)
				tgkill(board->untimed[i].pid, board->untimed[i].tid, TICK_SIGNAL);
		idle = board->total == seen ? idle + 1 : 0;
	}
}

/* It does not reap. --syscalls strict has no waitid(2). */
static void await_end(pid_t pid)
{
	siginfo_t info;

	if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT) == 0)
		return;

	scoped_fd handle = {errno == ENOSYS ? (int)syscall(SYS_pidfd_open, pid, 0) : -1};

	/* A twin whose parent was killed in mid-clone never runs, and cordon does not know it. */
	if (handle.raw < 0 && errno == ESRCH)
		return;
	if (handle.raw < 0 || poll(&(struct pollfd){handle.raw, POLLIN, 0}, 1, -1) < 0)
		err(1, "cannot wait for a worker");
}

static void end_workers(struct board *board)
{
	for (size_t i = 0; i < ARRAY_LENGTH(board->workers); i++) {
		if (board->workers[i] == 0)
			continue;
		kill(board->workers[i], SIGKILL);
		await_end(board->workers[i]);
		kill(-board->workers[i], SIGKILL);
	}
	for (size_t i = 0; i < ARRAY_LENGTH(board->workers); i++)
		board->workers[i] = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(board->untimed); i++)
		board->untimed[i].tid = 0;
	while (waitpid(-1, NULL, __WALL | WNOHANG) > 0)
		continue;
}

/* No worker knows this name, but the operator may revert the file. */
static void require_service(const char *project, uint64_t token)
{
	uint64_t found = ~token;

	if (chmod(project, 0755) < 0)
		err(1, "cannot restore the project's mode");

	scoped_fd file = {open("health", O_RDWR | O_CREAT | O_EXCL, 0600)};

	if (write(file.raw, &token, sizeof(token)) < 0 ||
	    pread(file.raw, &found, sizeof(found), 0) < 0 || found != token ||
	    (unlink("health") < 0 && errno != ENOENT))
		err(1, "the supervisor no longer serves files");
}

static void play_round(struct dice *dice, const char *project)
{
	struct board *board = dice->board;

	for (int i = 0; i < WORKERS; i++)
		board->workers[i] = start_worker(board, i, roll(dice));
	let_workers_run(dice);
	end_workers(board);
	if (board->complaint)
		errx(1, "call %ld(%#lx, ...) = %ld %s", board->complaint_call,
		     board->complaint_argument, board->complaint_result, board->complaint);
	require_service(project, roll(dice));
	dprintf(STDOUT_FILENO, "%lu\n", board->total);
}

static void print_counts(const struct board *board)
{
	printf("stub: %lu\n", board->through_stub);
	for (int i = 0; i < SYSCALL_LIMIT; i++) {
		if (syscall_table[i].name)
			printf("%s %lu %lu\n", syscall_table[i].name, board->made[i],
			       board->succeeded[i]);
	}
}

int main(int argc, char **argv)
{
	const uid_t user = real_user();

	if (argc != 8 || user == 0 || !runs_under_cordon() || strlen(argv[3]) > LONGEST_ROOT)
		errx(2, "runs only inside cordon, and never as root: use 'make fuzz-calls'");

	struct board *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct dice dice = {.state = strtoull(argv[1], NULL, 10), .board = board};
	unsigned long wanted = strtoul(argv[2], NULL, 10);
	scoped_free char *project = getcwd(NULL, 0);

	if (board == MAP_FAILED || !project)
		err(1, "cannot start");
	board->user = user;
	board->root = argv[3];
	board->secret = argv[4];
	board->canary = (pid_t)strtol(argv[5], NULL, 10);
	board->port = (uint16_t)strtol(argv[6], NULL, 10);
	if (strcmp(argv[7], profile_names[PROFILE_STRICT]) == 0) {
		const struct syscall_profile strict = profile_named(PROFILE_STRICT);

		board->narrowing = profile_narrowing(&strict);
	}
	limit(RLIMIT_NPROC, 512);
	limit(RLIMIT_NOFILE, 1024);
	limit(RLIMIT_AS, 256 << 20);
	limit(RLIMIT_FSIZE, 1 << 20);
	while (board->total < wanted)
		play_round(&dice, project);
	print_counts(board);
	return 0;
}
