/* `cordon trace`. */
#include "base/scoped.h"
#include "launcher/commands/commands.h"
#include "launcher/run/run.h"
#include "policy/command_line.h"
#include "trace/options.h"
#include "trace/printer.h"

struct request {
	struct policy policy;
	struct text_list only;
	struct text_list injections;
	char *output;
	bool json;
	char *string_limit;
	struct trace_times times;
};

#define FIELD(name) offsetof(struct request, name)

static const struct setting own_settings[] = {
	{"only", 0, SETTING_LIST, FIELD(only), "CALLS",
	 "show these: names, %file, %network or %process"},
	{"inject", 0, SETTING_LIST, FIELD(injections), "CALL:ERRNO[:NTH]",
	 "fail every such call, the NTH, or from NTH+ on"},
	{"output", 'o', SETTING_TEXT, FIELD(output), "FILE",
	 "write there, and not to standard error"},
	{"json", 0, SETTING_FLAG, FIELD(json), NULL, "write a JSON object on each line"},
	{"string-limit", 's', SETTING_TEXT, FIELD(string_limit), "BYTES",
	 "show this much of each buffer (default: 32)"},
	{"timestamps", 't', SETTING_LEVEL, FIELD(times.precision), NULL,
	 "the time; twice for microseconds, thrice since 1970"},
	{"relative-timestamps", 'r', SETTING_FLAG, FIELD(times.is_relative), NULL,
	 "the time since the line before"},
	{"syscall-times", 'T', SETTING_FLAG, FIELD(times.shows_durations), NULL,
	 "the time that each call took"},
	{0},
};

static int trace(struct request *request, char **command, struct problem *problem)
{
	struct trace_printer printer = {.plan.is_on = true,
					.path = request->output,
					.as_json = request->json,
					.times = request->times};

	request->policy.hears_every_call = true;
	if (request->policy.detach)
		problem_set(problem, -EINVAL,
			    "a trace cannot --detach; drop that, and use 'cordon exec' from "
			    "another shell");
	trace_choose_calls(&printer.plan, &request->only, problem);
	trace_choose_lengths(&printer.plan, &printer.context, request->string_limit, problem);
	trace_choose_injections(&printer.plan, &request->injections, problem);
	return run_requested(&(struct run_request){&request->policy, command, problem, &printer,
						   HOST_FD_NONE, NULL});
}

static int trace_main(char **argv)
{
	scoped_free struct setting *settings = settings_join(own_settings, policy_settings);
	struct request request = {0};
	struct problem problem = {0};
	struct arguments arguments = {0};
	struct command described = trace_command;
	int status = 0;

	described.settings = settings;
	described.headings = policy_headings;
	if (policy_read(argv, settings, &request, &arguments, &problem) == 0 && arguments.help)
		command_print_help(&described);
	else
		status = trace(&request, arguments.operands, &problem);
	setting_free_all(own_settings, &request);
	policy_free(&request.policy);
	return status;
}

const struct command trace_command = {
	.name = "trace",
	.summary = "run a command, and print its every system call",
	.main = trace_main,
	.usage = "[OPTION...] [--] COMMAND [ARG...]",
	.description = "As 'cordon run', with every wall up. Each call is printed as strace would, "
		       "with what\n"
		       "became of it: passed, served, checked, refused, denied or injected.",
};
