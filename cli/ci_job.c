#include "cli/ci_job.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/scoped.h"
#include "base/text.h"

#define PREFIX "ci-"

enum {
	DIGITS = 16
};

/* Together they tell one job from every other, also within a matrix. */
static const char *const job_marks[] = {
	"GITHUB_RUN_ID",
	"GITHUB_RUN_ATTEMPT",
	"GITHUB_JOB",
	"RUNNER_TRACKING_ID",
	"CI_JOB_ID",
	"BUILDKITE_JOB_ID",
	"CIRCLE_WORKFLOW_JOB_ID",
	"SYSTEM_JOBID",
	"BUILD_TAG",
	"CORDON_JOB",
};

char *ci_job_name(const char *target)
{
	scoped_free char *marks = text_copy("");

	for (size_t i = 0; i < ARRAY_LENGTH(job_marks); i++)
		if (getenv(job_marks[i]))
			text_replace(&marks, text_format("%s%s=%s\n", marks, job_marks[i],
							 getenv(job_marks[i])));
	return *marks ? text_format(PREFIX "%0*" PRIx64, DIGITS,
				    hash_bytes(marks, strlen(marks),
					       hash_bytes(target, strlen(target), 0)))
		      : NULL;
}

bool ci_job_is_name(const char *name)
{
	return text_starts(name, PREFIX) && strlen(name) == strlen(PREFIX) + DIGITS &&
	       strspn(name + strlen(PREFIX), "0123456789abcdef") == DIGITS;
}
