/* cordon-audit. protocol/helper.h says how `cordon` executes it. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/confinement.h"
#include "audit/pager.h"
#include "audit/show/show.h"
#include "cli/command.h"
#include "cli/helper.h"
#include "cli/output_path.h"
#include "cli/say.h"
#include "cli/status.h"

enum {
	STATUS_BROKEN = 1
};

struct request {
	char *report;
	char *hash;
	bool json;
	char *html;

	const char *path;
	struct host_fd log;
	struct host_fd output;
	uint64_t last_line;
};

static const struct command audit_command = {
	.name = "audit",
	.usage = "show|verify FILE [OPTION...]",
	.description =
		"'show' tells what the log's runs did: first the findings, such as a look for "
		"keys,\n"
		"then the processes with their files and hosts, and then a timeline. 'verify' "
		"only\n"
		"checks that the log is whole.\n"
		"\n"
		"Both exit with 1 if a line was edited, dropped or cut. Whoever can write the log "
		"can\n"
		"also write a whole new chain, so keep the last hash elsewhere, and give it here.",
	.settings =
		(const struct setting[]){
			{"json", 0, SETTING_FLAG, offsetof(struct request, json), NULL,
			 "show it as one JSON object"},
			{"html", 0, SETTING_TEXT, offsetof(struct request, html), "FILE",
			 "show it as a page with search and folding, in this file"},
			{"report", 0, SETTING_TEXT, offsetof(struct request, report), "FILE",
			 "the last hash must be that of this report"},
			{"hash", 0, SETTING_TEXT, offsetof(struct request, hash), "HEX",
			 "the last hash must be this"},
			{0}},
};

static int fail(const struct problem *problem)
{
	say("%s", problem->text);
	return STATUS_FAILED;
}

static int verify(void *self)
{
	const struct request *request = self;
	scoped_log_reader reader = {.file = request->log, .expected = request->hash};
	uint64_t told = 0;

	while (!reader.fault && log_reader_next(&reader)) {
		if (reader.killed != told)
			say("%s: the run that starts at line %ju was killed, so its last events "
			    "may "
			    "be missing",
			    request->path, (uintmax_t)(told = reader.killed));
	}
	if (reader.error < 0) {
		say("cannot read '%s': %s", request->path, strerror(-reader.error));
		return STATUS_FAILED;
	}

	scoped_free char *flaw = log_reader_flaw(&reader);

	if (flaw) {
		say("%s: %s", request->path, flaw);
		return STATUS_BROKEN;
	}
	printf("intact: %ju lines, %ju run%s, last hash %s\n", (uintmax_t)reader.lines,
	       (uintmax_t)reader.runs, reader.runs == 1 ? "" : "s", reader.last.text);
	return 0;
}

static int write_page(const struct request *request, const struct story *story)
{
	FILE *page = must_have(fdopen(request->output.raw, "w"));

	/* An earlier page is lost only now that there is one to replace it. A pipe has no size. */
	if (ftruncate(request->output.raw, 0) == 0 || errno == EINVAL) {
		show_html(story, page);
		if (fflush(page) == 0 && !ferror(page))
			return 0;
	}
	say("cannot write --html '%s': %s", request->html, strerror(errno));
	return -EIO;
}

static int show(void *self)
{
	const struct request *request = self;
	scoped_story story = {.reader = {.file = request->log, .expected = request->hash}};
	struct problem problem = {0};

	if (story_read(&story, request->path, &problem) < 0)
		return fail(&problem);
	if (request->json)
		show_json(&story, stdout);
	else if (!request->html)
		show_text(&story, stdout);
	else if (write_page(request, &story) < 0)
		return STATUS_FAILED;
	if (story.flaw && request->html)
		say("%s: %s", request->path, story.flaw);
	return story.flaw ? STATUS_BROKEN : 0;
}

static int show_in_page(struct request *request, struct problem *problem)
{
	scoped_fd page = HOST_FD_NONE;
	struct stat ours, log;

	if (output_path_check(".", "html", request->html, problem) < 0)
		return -ELOOP;

	const bool is_new = host_fd_open(request->html, O_WRONLY | O_CREAT | O_EXCL, &page) == 0;
	const int err = is_new ? 0 : host_fd_open(request->html, O_WRONLY, &page);

	if (err < 0)
		return problem_set(
			problem, err,
			"cannot open --html '%s': %s; name a file in a writable directory",
			request->html, strerror(-err));
	if (fstat(page.raw, &ours) == 0 && fstat(request->log.raw, &log) == 0 &&
	    ours.st_dev == log.st_dev && ours.st_ino == log.st_ino)
		return problem_set(problem, -EINVAL,
				   "--html '%s' is the log itself; name another file",
				   request->html);
	request->output = page;

	const int status = confinement_run(show, request, problem);

	if (is_new && (status < 0 || status > STATUS_BROKEN))
		unlink(request->html);
	return status;
}

static int show_in_pager(struct request *request, struct problem *problem)
{
	const pid_t pager = request->json ? 0 : pager_start();
	const int status = confinement_run(show, request, problem);

	pager_finish(pager);
	return status;
}

static int take_hash_from_report(struct request *request, struct problem *problem)
{
	json_auto_t *report = json_load_file(request->report, 0, NULL);
	const char *hash =
		json_string_value(json_object_get(json_object_get(report, "audit"), "hash"));

	if (!hash)
		return problem_set(
			problem, -EINVAL,
			"'%s' holds no hash; name the --report of a run that had --audit",
			request->report);
	text_replace(&request->hash, text_copy(hash));
	return 0;
}

static int open_log(const char *path, struct host_fd *log, struct problem *problem)
{
	const int err = host_fd_open(path, O_RDONLY, log);

	return err < 0 ? problem_set(problem, err, "cannot open '%s': %s", path, strerror(-err))
		       : sha256_load(problem);
}

/* Returns the exit status, or a negative errno. */
static int run(struct request *request, const struct text_list *operands, struct problem *problem)
{
	const char *action = operands->count == 2 ? operands->items[0] : "";
	const bool shows = text_equal(action, "show");
	scoped_fd log = HOST_FD_NONE;

	if (!shows && !text_equal(action, "verify"))
		return problem_set(problem, -EINVAL, "the usage is: cordon audit %s",
				   audit_command.usage);
	if (request->json + !!request->html > shows)
		return problem_set(problem, -EINVAL,
				   shows ? "give --json or --html, not both"
					 : "--json and --html are for 'cordon audit show'");
	request->path = operands->items[1];
	if ((request->report && take_hash_from_report(request, problem) < 0) ||
	    open_log(request->path, &log, problem) < 0)
		return -EINVAL;
	request->log = log;
	if (!shows)
		return confinement_run(verify, request, problem);
	return request->html ? show_in_page(request, problem) : show_in_pager(request, problem);
}

static int audit_main(char **argv)
{
	struct request request = {0};
	scoped_list operands = {0};
	struct problem problem = {0};
	int status;

	if (command_parse_mixed(&audit_command, argv, &request, &operands, &status))
		status = run(&request, &operands, &problem);
	setting_free_all(audit_command.settings, &request);
	return status < 0 ? fail(&problem) : status;
}

static int answer_findings(void *self)
{
	const struct request *request = self;
	scoped_story story = {.reader = {.file = request->log}, .last_line = request->last_line};
	scoped_writer answer = {0};
	struct problem problem = {0};

	if (story_read(&story, request->path, &problem) == 0)
		show_summary(&story, &answer);
	return helper_answer(&answer, &problem);
}

static int findings_main(const char *path, const char *line)
{
	struct request request = {.path = path, .last_line = strtoull(line, NULL, 10)};
	struct problem problem = {0};
	int status = open_log(path, &request.log, &problem);

	if (status == 0)
		status = confinement_run(answer_findings, &request, &problem);
	return status < 0 ? helper_answer(&(struct wire_writer){0}, &problem) : status;
}

int main(int argc, char **argv)
{
	if (argc > 2 && text_equal(argv[2], audit_command.name))
		return helper_flush(audit_main(argv + 2));
	if (argc == 5 && text_equal(argv[2], AUDIT_FINDINGS))
		return helper_flush(findings_main(argv[3], argv[4]));
	say("this program is a part of cordon; use 'cordon audit'");
	return STATUS_FAILED;
}
