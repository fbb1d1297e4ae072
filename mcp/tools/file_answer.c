#include "mcp/tools/file_answer.h"

#include <string.h>

#include "base/escape.h"
#include "mcp/sandbox/file_program.h"

json_t *file_ask(struct call *call, const char *operation, const struct wire_writer *request)
{
	const char *path = call_text(call, "path", ".");

	if (strlen(path) >= PATH_MAX)
		return result_failure("the path is longer than %d bytes", PATH_MAX - 1);
	return result_of_start(
		file_program_start(&call->job, call->sandbox, operation, path, request));
}

/* The launcher's lines say what would allow a file that is withheld. */
static json_t *failure_of(struct call *call, const char *verb)
{
	struct job *job = &call->job;
	scoped_free char *path = escape_text(call_text(call, "path", "."));
	scoped_free char *notices = capture_take(&job->notices);
	scoped_free char *reason =
		job->failure	   ? escape_text(job->failure)
		: job->status == 1 ? capture_take(&job->output)
				   : text_format("the tool was ended, with status %d", job->status);

	return result_of(text_format("cannot %s '%s': %s%s%s", verb, path, reason,
				     *notices ? "\n" : "", notices),
			 true);
}

json_t *file_result(struct call *call, const char *verb, answer_reader *read)
{
	scoped_writer bytes = {0};

	if (call->job.phase != JOB_ENDED)
		return NULL;
	if (call->job.status != 0)
		return failure_of(call, verb);
	capture_bytes(&call->job.output, &bytes);

	struct wire_reader answer = {bytes.data, bytes.size,
				     call->job.output.size > 2 * CAPTURE_BYTES};
	json_auto_t *result = read(call, &answer);

	if (answer.failed || answer.left > 0)
		return result_failure("another process of the sandbox has disturbed the tool; "
				      "see what it did, and try again");
	return json_incref(result);
}
