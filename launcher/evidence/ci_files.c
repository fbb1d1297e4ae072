#include "launcher/evidence/ci_files.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "state/state.h"

int ci_place_evidence(struct policy *policy, struct problem *problem)
{
	const char *temporary = getenv("RUNNER_TEMP");
	scoped_state state = STATE_NONE;

	if (!policy->ci || (policy->audit && policy->report))
		return 0;

	scoped_account account = {0};

	account_find(&account);

	const int err = temporary && *temporary ? 0 : state_open(&account, &state, problem);
	scoped_free char *directory = err < 0	   ? NULL
				      : state.path ? path_join(state.path, "ci")
						   : path_join(temporary, "cordon");
	scoped_free char *job = policy->name
					? text_copy(policy->name)
					: text_format("run-%jd-%d", (intmax_t)time(NULL), getpid());

	if (!directory)
		return err;
	if (mkdir(directory, 0700) < 0 && errno != EEXIST)
		return problem_set(problem, -errno,
				   "cannot make '%s': %s; name an --audit and a --report elsewhere",
				   directory, strerror(errno));
	if (!policy->audit)
		policy->audit = text_format("%s/%s.audit.jsonl", directory, job);
	if (!policy->report)
		policy->report = text_format("%s/%s.report.json", directory, job);
	return 0;
}
