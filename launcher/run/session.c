#include "launcher/run/session.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/json.h"
#include "cli/status.h"
#include "launcher/evidence/report.h"

enum {
	SESSION_VERSION = 1
};

int session_open(struct session *out)
{
	scoped_fd tether = HOST_FD_NONE;
	scoped_fd news = HOST_FD_NONE;
	scoped_fd null = HOST_FD_NONE;
	int err = host_fd_open("/dev/null", O_RDWR, &null);

	if (err == 0)
		err = host_fd_duplicate((struct host_fd){STDIN_FILENO}, &tether);
	if (err == 0)
		err = host_fd_duplicate((struct host_fd){STDOUT_FILENO}, &news);
	if (err < 0)
		return err;
	if (dup2(null.raw, STDIN_FILENO) < 0 || dup2(null.raw, STDOUT_FILENO) < 0)
		return last_error();
	*out = (struct session){host_fd_move(&tether), host_fd_move(&news)};
	return 0;
}

void session_close(struct session *session)
{
	host_fd_close(&session->tether);
	host_fd_close(&session->news);
}

/* Takes `fields`. An owner that cannot be told is gone, which the tether shows too. */
static void tell(const struct session *session, const char *event, json_t *fields)
{
	json_auto_t *object =
		must_have(json_pack("{s:i, s:s}", "version", SESSION_VERSION, "event", event));

	json_object_update_new(object, fields);

	scoped_free char *text = must_have(json_dumps(object, JSON_COMPACT));
	scoped_free char *line = text_format("%s\n", text);

	host_fd_write_all(session->news, line, strlen(line));
}

void session_tell_start(const struct session *session, const char *name, const char *target)
{
	tell(session, "started",
	     json_pack("{s:o, s:o}", "sandbox", json_of_identifier(name), "target",
		       json_of_identifier(target)));
}

int session_tell_end(const struct session *session, const struct outcome *outcome, int status)
{
	const char *error = outcome->problem.text[0] ? outcome->problem.text : NULL;

	if (outcome->cause == CAUSE_STOPPED && status != STATUS_FAILED)
		status = error ? STATUS_FAILED : 0;
	tell(session, "ended",
	     json_pack("{s:i, s:s, s:o, s:b}", "exit_status", status, "cause",
		       report_cause(outcome), "error", json_of_text(error), "kept",
		       outcome->kept_name != NULL));
	return status;
}
