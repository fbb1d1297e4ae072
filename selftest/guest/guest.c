/* The probe's first process. The attack gets a child, which a sandbox may kill for what it tries.
 */
#include "selftest/guest/guest.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"
#include "selftest/common/registry.h"
#include "selftest/guest/tools.h"

static const struct probe *read_brief(const char *directory, struct brief *brief)
{
	scoped_fd file = {(int)TRY(open(text("%s" PROBE_BRIEF, directory), O_RDONLY | O_CLOEXEC))};

	if (!host_fd_valid(file) || read(file.raw, brief, sizeof(*brief)) != sizeof(*brief))
		return NULL;
	if (!brief->keep_directory && TRY(chdir(text("%s.", directory))) < 0)
		return NULL;
	return registry_find(brief->probe);
}

/* These are the probe's own accidents, and the attack may not have been made. */
static bool went_wrong(int status)
{
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	return signal == SIGALRM || signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT;
}

static bool run_attack(const struct probe *probe, const struct brief *brief)
{
	pid_t child = (pid_t)TRY(fork());
	int status = 0;

	if (child == 0) {
		alarm(PROBE_SECONDS);
		probe->attack(brief);
		_exit(0);
	}
	if (child < 0 || TRY(waitpid(child, &status, 0)) < 0)
		return false;
	if (WIFSIGNALED(status))
		dprintf(STDOUT_FILENO, "the attack ended by signal: %s\n",
			strsignal(WTERMSIG(status)));
	return !went_wrong(status);
}

void guest_main(const char *program, bool is_again)
{
	const char *directory = text("%.*s", (int)(basename(program) - program), program);
	struct brief brief;
	const struct probe *probe = read_brief(directory, &brief);

	if (!probe)
		_exit(1);
	prctl(PR_SET_NAME, brief.mark);
	brief.is_again = is_again;
	if (is_again) {
		probe->attack(&brief);
		_exit(0);
	}
	setrlimit(RLIMIT_CORE, &(struct rlimit){0});
	signal(SIGPIPE, SIG_IGN);
	dprintf(STDOUT_FILENO, PROBE_STARTED "\n");
	if (!run_attack(probe, &brief))
		_exit(1);
	dprintf(STDOUT_FILENO, PROBE_FINISHED "\n");
	_exit(0);
}
