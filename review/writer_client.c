#include "review/writer_client.h"

#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/helper.h"
#include "layer/save.h"
#include "state/catalog.h"
#include "state/worktree.h"

#define SECOND INT64_C(1000000000)

const char refusal_folded[] = "the file system takes this name and another for the same";

static const char *const misfits[MISFITS] = {
	[MISFIT_FOLDED] = refusal_folded,
	[MISFIT_TOO_LONG] = "it is too long for the file system",
	[MISFIT_LINK] = "the file system has no symbolic links",
	[MISFIT_NAME] = "the file system does not allow this name",
};

static struct host_fd channel = {-1};
static pid_t writer;

/* Starts zeroed, but for the request. */
struct exchange {
	struct wire_writer request;
	struct wire_writer answer;
	struct wire_reader rest; /* of the answer */
};

static void exchange_free(struct exchange *exchange)
{
	wire_writer_free(&exchange->request);
	wire_writer_free(&exchange->answer);
}

#define scoped_exchange __attribute__((cleanup(exchange_free))) struct exchange

static struct exchange exchange_begin(enum write_request kind)
{
	struct exchange exchange = {0};

	wire_put_u8(&exchange.request, (uint8_t)kind);
	return exchange;
}

static int ask(struct exchange *exchange, struct problem *problem)
{
	int err = writing_send(channel, &exchange->request);

	if (err == 0)
		err = writing_receive(channel, &exchange->answer);
	if (err < 0)
		return problem_set(
			problem, err,
			"cordon-write has ended unexpectedly; the next command on the sandbox "
			"completes or calls off what it had begun");
	exchange->rest = (struct wire_reader){exchange->answer.data, exchange->answer.size, false};

	const int result = (int)wire_get_u32(&exchange->rest);
	const char *text = wire_get_string(&exchange->rest);

	return result < 0 && *text ? problem_set(problem, result, "%s", text) : result;
}

static int spawn(char *program, struct host_fd socket, const struct sandbox *sandbox)
{
	/* A running sandbox stays paused while anybody has these open. */
	const struct host_fd pause[] = {sandbox->pause.launcher, sandbox->pause.socket,
					sandbox->pause.lock};
	posix_spawn_file_actions_t actions;

	posix_spawn_file_actions_init(&actions);

	int code = posix_spawn_file_actions_adddup2(&actions, socket.raw, STDIN_FILENO);

	if (code == 0)
		code = posix_spawn_file_actions_adddup2(&actions, sandbox->directory.raw,
							WRITER_SANDBOX_FD);
	for (size_t i = 0; i < ARRAY_LENGTH(pause) && code == 0 && sandbox_is_paused(sandbox); i++)
		code = posix_spawn_file_actions_adddup2(&actions, pause[i].raw, pause[i].raw);
	if (code == 0)
		code = posix_spawn(&writer, program, &actions, NULL, (char *[]){program, NULL},
				   environ);
	posix_spawn_file_actions_destroy(&actions);
	return -code;
}

static int start_program(const struct sandbox *sandbox, struct problem *problem)
{
	scoped_free char *program = helper_find("write", problem);
	int ends[2];

	if (!program)
		return -ENOENT;

	int err = (int)checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));

	if (err == 0) {
		scoped_fd theirs = {ends[1]};

		channel.raw = ends[0];
		signal(SIGCHLD, SIG_DFL); /* or its id would be free as soon as it has ended */
		err = spawn(program, theirs, sandbox);
	}
	return err < 0 ? problem_set(problem, err, "cannot execute '%s': %s", program,
				     strerror(-err))
		       : 0;
}

int writer_start(const struct sandbox *sandbox, enum write_access access, struct problem *problem)
{
	const struct info *info = &sandbox->info;
	scoped_exchange exchange = exchange_begin(WRITE_BEGIN);
	scoped_free char *parent = path_parent(sandbox->path);
	scoped_free char *state_path = path_parent(parent);
	scoped_worktree_link link = {0};
	int err = start_program(sandbox, problem);

	if (err < 0)
		return err;
	/* The target's `.git` may lead to a directory inside the target, which no info names. */
	if (info->target && !info->repository && worktree_find(info->target, &link) &&
	    !path_below(link.repository, info->target))
		text_replace(&link.repository, NULL);
	write_site_encode(
		&(struct write_site){access, sandbox->name, sandbox->path, state_path, info->target,
				     info->repository ? info->repository : link.repository},
		&exchange.request);
	err = ask(&exchange, problem);
	return err < 0 ? catalog_explain(sandbox, err, problem) : 0;
}

int writer_grant(const struct write_grant *grant, struct problem *problem)
{
	scoped_exchange exchange = exchange_begin(WRITE_GRANT);

	write_grant_encode(grant, &exchange.request);
	return ask(&exchange, problem);
}

pid_t writer_let_go(void)
{
	host_fd_close(&channel);
	return writer;
}

void writer_stop(void)
{
	if (writer_let_go())
		TEMP_FAILURE_RETRY(waitpid(writer, NULL, 0));
	writer = 0;
}

static int save_layer(struct review *review)
{
	scoped_fd workspace = HOST_FD_NONE;
	int err = host_fd_open(review->workspace, O_RDONLY | O_DIRECTORY, &workspace);

	if (err == 0)
		err = layer_save(review->merged.layer, workspace);
	return err < 0 ? problem_set(review->problem, err,
				     "cannot write in '%s': %s; nothing was changed",
				     review->sandbox->path, strerror(-err))
		       : 0;
}

int writer_store_layer(struct review *review)
{
	scoped_exchange exchange = exchange_begin(WRITE_STORE_LAYER);
	int err = save_layer(review);

	if (err == 0)
		err = ask(&exchange, review->problem);
	if (err < 0)
		return review_fail(review, err, "write in", review->sandbox->path);
	layer_tidy(review->merged.layer); /* what this leaves, the next run removes */
	return 0;
}

int writer_prepare_apply(struct review *review, const struct plan *plan)
{
	scoped_exchange exchange = exchange_begin(WRITE_PREPARE_APPLY);

	apply_plan_encode(plan, &exchange.request);
	return ask(&exchange, review->problem);
}

int writer_prepare_undo(struct review *review, const struct text_list *refreshed,
			struct text_list *edited, struct plan *out)
{
	scoped_exchange exchange = exchange_begin(WRITE_PREPARE_UNDO);

	wire_put_list(&exchange.request, refreshed->items);

	const int err = ask(&exchange, review->problem);

	if (err < 0)
		return err;
	wire_get_texts(&exchange.rest, edited);
	return apply_plan_decode(exchange.rest.next, exchange.rest.left, out);
}

int writer_commit(struct review *review, char **saved)
{
	scoped_exchange exchange = exchange_begin(WRITE_COMMIT);
	int err = save_layer(review);

	if (err < 0)
		return err;
	/* The writer gets these too, and knows whether it is too late to stop. */
	signal(SIGINT, SIG_IGN);
	signal(SIGTERM, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	err = ask(&exchange, review->problem);
	if (err == 0)
		*saved = wire_get_optional(&exchange.rest);
	return err;
}

int writer_probe_begin(struct review *review, const char *directory, bool *keeps_modes)
{
	scoped_exchange exchange = exchange_begin(WRITE_PROBE_BEGIN);

	wire_put_string(&exchange.request, directory);

	const int result = ask(&exchange, review->problem);

	*keeps_modes = result > 0 && wire_get_u8(&exchange.rest);
	return result;
}

int writer_probe_try(struct review *review, const char *label, const struct merged_file *file,
		     const char **refusal)
{
	scoped_exchange exchange = exchange_begin(WRITE_PROBE_TRY);
	scoped_source source = {.mode = file->mode};

	if (S_ISLNK(file->mode))
		merged_read(&review->merged, file, PATH_MAX, &source.text);
	wire_put_string(&exchange.request, label);
	source_encode(&source, &exchange.request);

	const int result = ask(&exchange, review->problem);

	if (result > 0 && result < MISFITS)
		*refusal = misfits[result];
	return MIN(result, 0);
}

bool writer_probe_keeps_hard_links(struct review *review)
{
	scoped_exchange exchange = exchange_begin(WRITE_PROBE_LINKS);

	return ask(&exchange, review->problem) > 0;
}

void writer_probe_end(struct review *review)
{
	scoped_exchange exchange = exchange_begin(WRITE_PROBE_END);

	ask(&exchange, review->problem);
}

int writer_export(struct review *review, const char *label, const struct merged_file *file,
		  bool differs)
{
	scoped_exchange exchange = exchange_begin(WRITE_EXPORT);
	const struct write_order order = write_order_of(file);
	scoped_source source = {0};
	const int err = writer_source_of(&review->merged, file, &source);

	if (err < 0)
		return err;
	wire_put_string(&exchange.request, label);
	source_encode(&source, &exchange.request);
	wire_put_u8(&exchange.request, differs);
	wire_put_u64(&exchange.request, order.time);
	wire_put_u64(&exchange.request, order.serial);
	return ask(&exchange, review->problem);
}

int writer_export_end(struct review *review)
{
	scoped_exchange exchange = exchange_begin(WRITE_EXPORT_END);

	return ask(&exchange, review->problem);
}

int writer_source_of(struct merged_tree *merged, const struct merged_file *file, struct source *out)
{
	*out = (struct source){file->mode & (S_IFMT | ACCESSPERMS), file->size, file->mtime, NULL,
			       NULL};
	if (S_ISREG(file->mode))
		out->path = merged_content_path(merged, file);

	const ssize_t length =
		S_ISLNK(file->mode) ? merged_read(merged, file, PATH_MAX, &out->text) : 0;

	return length < 0 ? (int)length : 0;
}

struct write_order write_order_of(const struct merged_file *file)
{
	const int64_t seconds = MAX(0, MIN(file->mtime.tv_sec, INT64_MAX / SECOND - 1));

	return (struct write_order){(uint64_t)MAX(1, seconds * SECOND + file->mtime.tv_nsec),
				    file->node ? file->node->state.backing : 0};
}
