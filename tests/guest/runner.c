/*
 * compat list             each case as "SUITE NAME files|plain"; a suite is a file in cases/
 * compat prepare WHICH    makes the directory SUITE.NAME of each case that uses files
 * compat run WHICH        runs cases, first preparing those that have no directory yet
 *
 * WHICH is SUITE or SUITE.NAME. A case's output is followed by a line "=== NAME OUTCOME".
 */
#include "tests/guest/guest.h"

static unsigned hang_guard_seconds = 30;
static struct guest_case *cases;
static volatile pid_t running;

void register_case(struct guest_case *added)
{
	static struct guest_case **end = &cases;

	*end = added;
	end = &added->next;
}

static char *suite_of(const struct guest_case *one)
{
	const char *file = basename(one->source);

	return strndup(file, strcspn(file, "."));
}

static char *full_name(const struct guest_case *one)
{
	return text("%s.%s", suite_of(one), one->name);
}

static void enter_directory(const struct guest_case *one)
{
	bool prepared = exists(full_name(one));

	if (!prepared)
		OK(mkdir(full_name(one), 0755));
	OK(chdir(full_name(one)));
	if (!prepared && one->prepare)
		one->prepare();
}

static void end_hung_case(int number)
{
	static const char message[] = "the case hung\n";

	(void)number;
	kill(running, SIGKILL);
	if (write(STDERR_FILENO, message, sizeof(message) - 1) < 0)
		_exit(1);
}

static int in_child(const struct guest_case *one, bool run)
{
	running = start_child();
	if (running == 0) {
		handle_signal(SIGALRM, SIG_DFL, 0);
		OK(setpgid(0, 0));
		enter_directory(one);
		if (run)
			one->run();
		_exit(0);
	}
	alarm(hang_guard_seconds);

	int result = outcome(running);

	alarm(0);
	return result;
}

static int visit(const char *verb, const char *which)
{
	bool failed = false;

	for (const struct guest_case *one = cases; one; one = one->next) {
		if (strcmp(which, suite_of(one)) != 0 && strcmp(which, full_name(one)) != 0)
			continue;
		if (strcmp(verb, "run") == 0)
			dprintf(STDERR_FILENO, "=== %s %d\n", one->name, in_child(one, true));
		else if (one->prepare)
			failed |= in_child(one, false) != 0;
	}
	return failed;
}

int main(int argc, char **argv)
{
	if (argc == 2 && strcmp(argv[1], "list") == 0) {
		for (const struct guest_case *one = cases; one; one = one->next)
			printf("%s %s %s\n", suite_of(one), one->name,
			       one->prepare ? "files" : "plain");
		return 0;
	}
	if (argc != 3 && argc != 4) {
		fputs("usage: compat list | prepare WHICH | run WHICH [HANG-GUARD-SECONDS]\n",
		      stderr);
		return 2;
	}
	if (argc == 4)
		hang_guard_seconds = (unsigned)strtoul(argv[3], NULL, 10);
	umask(022);
	handle_signal(SIGALRM, end_hung_case, SA_RESTART);
	return visit(argv[1], argv[2]);
}
