/* `cordon why`. It starts no sandbox, and sends nothing over the network. */
#include "policy/tool/why.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/scoped.h"
#include "cli/masking/masking.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/tool/tool.h"

static const struct command why_command = {
	.name = "why",
	.usage = "[OPTION...] read PATH | exec PROGRAM | net HOST:PORT",
	.description =
		"Says whether a command that is run with these options may do that, and which\n"
		"rule decides. The exit status is 0 if it may, and 1 if not.",
};

static const struct question {
	const char *name;
	struct answer (*answer)(const struct policy *policy, const struct resolved_policy *resolved,
				const char *object);
} questions[] = {
	{"read", why_read},
	{"exec", why_exec},
	{"net", why_net},
};

struct answer why_answer(int status, const char *format, ...)
{
	struct answer answer = {.status = status};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(answer.text, sizeof(answer.text), format, arguments);
	va_end(arguments);
	return answer;
}

static int print_answer(struct answer answer)
{
	scoped_free char *masked = mask_text(answer.text);
	scoped_free char *escaped = escape_text(masked);

	if (answer.status == STATUS_FAILED)
		say("%s", answer.text);
	else
		printf("%s: %s\n", answer.status == WHY_ALLOWED ? "allowed" : "denied", escaped);
	return answer.status;
}

static int ask(const struct question *question, struct policy *policy, const char *object)
{
	scoped_resolved_policy resolved = RESOLVED_POLICY_NONE;
	struct problem problem = {0};

	if (policy->user && account_become(policy->user, &problem) < 0)
		return tool_fail(&problem);
	if (policy_recall(&resolved, policy, &problem) < 0 ||
	    (question->answer != why_net && policy_resolve(&resolved, policy, &problem) < 0)) {
		policy_blame(policy, &problem);
		return tool_fail(&problem);
	}
	return print_answer(question->answer(policy, &resolved, object));
}

int why_main(char **argv)
{
	scoped_policy policy = {0};
	int status = 0;
	char **words = tool_parse(&why_command, argv, &policy, NULL, &status);

	if (!words)
		return status;
	for (size_t i = 0; i < ARRAY_LENGTH(questions); i++)
		if (words[0] && text_equal(words[0], questions[i].name) && words[1] && *words[1] &&
		    !words[2])
			return ask(&questions[i], &policy, words[1]);
	say("ask one question, after the options: cordon why %s", why_command.usage);
	return STATUS_FAILED;
}
