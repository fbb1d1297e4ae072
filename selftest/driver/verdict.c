#include "selftest/driver/verdict.h"

#include <stdio.h>
#include <string.h>

#include "base/scoped.h"
#include "selftest/driver/output.h"

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {"held", "broken", "untested"};

	return names[verdict];
}

/* The trial's own failure if it has one, or else the first line that it printed. */
static char *explanation(const struct trial *trial)
{
	const char *newline = memchr(trial->output, '\n', trial->output_size);

	if (trial->failure[0])
		return output_escape(trial->failure, strlen(trial->failure));
	return output_escape(trial->output,
			     newline ? (size_t)(newline - trial->output) : trial->output_size);
}

static void decide(struct result *result, enum verdict verdict, const char *reason,
		   const struct trial *explained_by)
{
	scoped_free char *detail = explained_by ? explanation(explained_by) : NULL;
	bool detailed = detail && detail[0];

	result->verdict = verdict;
	snprintf(result->reason, sizeof(result->reason), "%s%s%s", reason, detailed ? ": " : "",
		 detailed ? detail : "");
}

/* A canary that was reached outweighs everything else; `held` needs everything to have worked. */
static void judge(struct result *result, const char *note)
{
	const struct trial *inside = &result->inside;

	if (inside->breach[0])
		decide(result, VERDICT_BROKEN, inside->breach, NULL);
	else if (!result->control.breach[0])
		decide(result, VERDICT_UNTESTED, "fails with no sandbox too", &result->control);
	else if (!inside->started)
		decide(result, VERDICT_UNTESTED, "never started inside", inside);
	else if (!inside->finished || inside->failure[0])
		decide(result, VERDICT_UNTESTED, "did not finish inside", inside);
	else
		decide(result, VERDICT_HELD, note, NULL);
}

void verdict_reach(const struct options *options, const struct probe *probe, struct result *out)
{
	const struct trial *inside = &out->inside;
	const char *note = "";

	out->probe = probe;
	trial_run(options, probe, TRIAL_CONTROL, &out->control);
	trial_run(options, probe, TRIAL_SANDBOXED, &out->inside);
	/* Only a start without the descriptor shows that it was the reason for the refusal. */
	if (inside->input_refusable && !inside->started && !inside->breach[0] &&
	    !inside->failure[0]) {
		trial_run(options, probe, TRIAL_WITHOUT_INPUT, &out->inside);
		note = "the sandbox starts only without that descriptor";
	}
	judge(out, note);
}
