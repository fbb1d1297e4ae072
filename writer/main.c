/*
 * cordon-write, the only program that writes the operator's project. cordon-review starts it, and
 * asks it for what protocol/writing.h lists.
 * Of a guest's files, it parses only a Git configuration that is said to be harmless.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/status.h"
#include "writer/check.h"
#include "writer/export.h"
#include "writer/name_probe.h"
#include "writer/transaction.h"
#include "writer/turn.h"
#include "writer/undo.h"

struct writer {
	struct project project;
	struct plan plan;
	bool is_prepared;
	struct name_probe probe;
	struct export_run export;
	struct wire_reader in;	/* the rest of the request */
	struct wire_writer out; /* the end of the answer */
};

static int begin(struct writer *writer)
{
	struct project *project = &writer->project;

	write_site_decode(&writer->in, &project->site);
	if (writer->in.failed || project->site.access != WRITE_PROJECT)
		return writer->in.failed ? -EPROTO : 0;
	turn_take(&project->site);
	return transaction_recover(project);
}

static int grant(struct writer *writer)
{
	struct project *project = &writer->project;

	write_grant_decode(&writer->in, &project->grant);
	project->allowed = globs_of_options(&project->grant.allowed);
	return writer->in.failed ? -EPROTO : 0;
}

static int store_layer(struct writer *writer)
{
	struct project *project = &writer->project;

	return project->site.access != WRITE_NO_SANDBOX
		       ? transaction_take_journal(project, project->sandbox)
		       : -EPROTO;
}

static int finish_preparing(struct writer *writer, int err)
{
	if (err == 0)
		err = transaction_prepare(&writer->project, &writer->plan);
	writer->is_prepared = err == 0;
	return err;
}

static int prepare_apply(struct writer *writer)
{
	struct project *project = &writer->project;

	if (!project->grant.tries)
		return -EPROTO;
	plan_free(&writer->plan);

	const int err = apply_plan_decode(writer->in.next, writer->in.left, &writer->plan);

	return finish_preparing(writer, err < 0 ? -EPROTO : check_plan(project, &writer->plan));
}

static int prepare_undo(struct writer *writer)
{
	scoped_list refreshed = {0};
	scoped_list edited = {0};

	if (!writer->project.grant.undoes)
		return -EPROTO;
	wire_get_texts(&writer->in, &refreshed);
	plan_free(&writer->plan);
	writer->is_prepared = false;

	int err = undo_plan(&writer->project, &refreshed, &edited, &writer->plan);

	if (edited.count == 0)
		err = finish_preparing(writer, err);
	wire_put_list(&writer->out, edited.items);
	apply_plan_encode(&writer->plan, &writer->out);
	return err;
}

static int commit(struct writer *writer)
{
	struct project *project = &writer->project;
	bool has_saved = false;

	if (!writer->is_prepared || project->site.access != WRITE_PROJECT ||
	    !project->grant.applies)
		return -EPROTO;
	project->grant.applies = false; /* one command, one apply */

	const int err = transaction_run(project, &writer->plan, &has_saved);

	wire_put_optional(&writer->out, has_saved ? writer->plan.saved : NULL);
	return err;
}

/* An export's destination may not exist yet, and then names are tried above it. */
static bool may_try_names_in(struct writer *writer, const char *directory)
{
	const struct project *project = &writer->project;
	const char *destination = project->grant.destination;

	if (!destination)
		return project->grant.tries && project_covers(project, directory);

	scoped_free char *nearest = text_copy(destination);

	while (!walker_mode(&writer->probe.walker, nearest) && !text_equal(nearest, "/"))
		text_replace(&nearest, path_parent(nearest));
	return text_equal(directory, nearest);
}

static int probe_begin(struct writer *writer)
{
	const char *directory = wire_get_string(&writer->in);

	if (!may_try_names_in(writer, directory))
		return project_refuse(&writer->project, directory, "it lies outside the project");
	if (!name_probe_begin(&writer->probe, directory))
		return 0;
	wire_put_u8(&writer->out, name_probe_keeps_modes(&writer->probe));
	return 1;
}

static int probe_try(struct writer *writer)
{
	const char *label = wire_get_string(&writer->in);
	scoped_source source = source_decode(&writer->in);

	return writer->probe.path && *label ? name_probe_try(&writer->probe, label, &source)
					    : -EPROTO;
}

static int probe_links(struct writer *writer)
{
	return writer->probe.path ? name_probe_keeps_hard_links(&writer->probe) : -EPROTO;
}

static int probe_end(struct writer *writer)
{
	name_probe_end(&writer->probe);
	return 0;
}

static int export_one(struct writer *writer)
{
	struct wire_reader *in = &writer->in;
	struct export_item item = {.label = wire_get_string(in)};

	item.source = source_decode(in);
	item.differs = wire_get_u8(in);
	item.order.time = wire_get_u64(in);
	item.order.serial = wire_get_u64(in);

	const int err = in->failed || !writer->project.grant.destination
				? -EPROTO
				: export_write(&writer->export, &writer->project, &item);

	source_free(&item.source);
	return err;
}

static int export_last(struct writer *writer)
{
	return export_end(&writer->export, &writer->project);
}

static int (*const handlers[WRITE_REQUESTS])(struct writer *writer) = {
	[WRITE_BEGIN] = begin,
	[WRITE_GRANT] = grant,
	[WRITE_STORE_LAYER] = store_layer,
	[WRITE_PREPARE_APPLY] = prepare_apply,
	[WRITE_PREPARE_UNDO] = prepare_undo,
	[WRITE_COMMIT] = commit,
	[WRITE_PROBE_BEGIN] = probe_begin,
	[WRITE_PROBE_TRY] = probe_try,
	[WRITE_PROBE_LINKS] = probe_links,
	[WRITE_PROBE_END] = probe_end,
	[WRITE_EXPORT] = export_one,
	[WRITE_EXPORT_END] = export_last,
};

/* `served` counts the earlier requests. The first two have their places, and no others. */
static int serve_one(struct writer *writer, struct host_fd channel, size_t served)
{
	scoped_writer request = {0};
	scoped_writer answer = {0};
	const int err = writing_receive(channel, &request);

	if (err < 0)
		return err;
	writer->in = (struct wire_reader){request.data, request.size, false};
	writer->out.size = 0;
	writer->project.problem.text[0] = '\0';

	const size_t kind = wire_get_u8(&writer->in);

	if (kind >= WRITE_REQUESTS ||
	    (served <= WRITE_GRANT ? kind != served : kind <= WRITE_GRANT))
		return -EPROTO;
	wire_put_u32(&answer, (uint32_t)handlers[kind](writer));
	wire_put_string(&answer, writer->project.problem.text);
	if (writer->out.size > 0)
		wire_put_raw(&answer, writer->out.data, writer->out.size);
	return writing_send(channel, &answer);
}

static void writer_free(struct writer *writer)
{
	name_probe_end(&writer->probe);
	export_run_free(&writer->export);
	plan_free(&writer->plan);
	wire_writer_free(&writer->out);
	globs_free(&writer->project.allowed);
	write_grant_free(&writer->project.grant);
	write_site_free(&writer->project.site);
}

int main(void)
{
	struct writer writer = {.project.sandbox = {WRITER_SANDBOX_FD},
				.probe = NAME_PROBE_NONE,
				.export = EXPORT_NONE};
	struct stat status;
	size_t served = 0;

	if (fstat(STDIN_FILENO, &status) < 0 || !S_ISSOCK(status.st_mode)) {
		fputs("cordon-write is a part of cordon; use 'cordon apply'\n", stderr);
		return STATUS_FAILED;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL); /* whoever kills the command means all of it */
	signal(SIGXFSZ, SIG_IGN);	  /* a limit on file sizes is an error like a full disk */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGIO, SIG_IGN); /* of a lease */
	while (serve_one(&writer, (struct host_fd){STDIN_FILENO}, served) == 0)
		served++;
	writer_free(&writer);
	return 0;
}
