#include "policy/resolve/verdicts.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>

#include "base/scoped.h"
#include "base/seqpacket.h"
#include "policy/git/ignore.h"

enum {
	COARSEST_CLOCK = 2 /* seconds, on FAT */
};

struct verdicts {
	const struct layout *layout;
	struct withhold_rule rule;
	struct git_client git;
	struct host_fd channel;
	pthread_t thread;
	bool knows_project;
};

static void prepare(struct verdicts *verdicts, const struct layout *layout)
{
	*verdicts = (struct verdicts){.layout = layout, .channel = HOST_FD_NONE};
	withhold_rule_init(&verdicts->rule, &layout->deny_rules, git_client_read_committed,
			   &verdicts->git);
}

static void release(struct verdicts *verdicts)
{
	host_fd_close(&verdicts->channel);
	git_client_close(&verdicts->git);
	withhold_rule_free(&verdicts->rule);
}

/* The supervisor is exposed to guests, so what it asks about has to be in view. */
static bool is_in_view(const struct layout *layout, const char *path)
{
	return path[0] == '/' && !strstr(path, "/../") && layout_shows(layout, path);
}

static enum verdict judge(struct verdicts *verdicts, const char *path, struct host_fd file,
			  struct wire_writer *copy)
{
	const struct layout *layout = verdicts->layout;
	const struct view_part *part = layout_part_at(layout, path);

	if (!is_in_view(layout, path) || layout_denying_rule(layout, path))
		return VERDICT_DENIED;

	const bool in_project = part->kind == VIEW_TARGET || part->kind == VIEW_REPOSITORY;

	return withhold_rule_judge(
		&verdicts->rule,
		&(struct withhold_subject){path, file, in_project ? NULL : part->path}, copy);
}

/* Whether another change to the file would show in its ctime. */
static bool has_settled(struct host_fd file)
{
	struct stat status;

	return fstat(file.raw, &status) == 0 && time(NULL) > status.st_ctime + COARSEST_CLOCK;
}

static int send_verdict(struct verdicts *verdicts, const char *path, struct host_fd file)
{
	scoped_writer copy = {0};
	scoped_passed_fds sent = {0};
	struct verdict_answer answer = {.verdict = VERDICT_SNAPSHOT};

	if (!git_ignore_read(verdicts->layout, &verdicts->git, path, &copy)) {
		answer.lasts = has_settled(file);
		answer.verdict = judge(verdicts, path, file, &copy);
		/* The others depend on what is committed, too. */
		answer.lasts = answer.lasts && answer.verdict <= VERDICT_SNAPSHOT;
	}
	if (answer.verdict != VERDICT_SHOWN && answer.verdict != VERDICT_DENIED) {
		answer.size = copy.size;
		answer.hash = hash_bytes(copy.data, copy.size, 0);
		if (!copy.failed &&
		    host_fd_sealed("cordon-copy", 0, copy.data, copy.size, &sent.items[0]) == 0)
			sent.count = 1;
		else
			answer = (struct verdict_answer){.verdict = VERDICT_DENIED};
	}
	return seqpacket_send(verdicts->channel, &answer, sizeof(answer), &sent, 0);
}

static void survey(struct verdicts *verdicts, const char *directory, struct wire_writer *found)
{
	const char *target = verdicts->layout->target;

	if (target && text_equal(directory, target) && !verdicts->knows_project) {
		verdicts->knows_project = true;
		withhold_rule_survey_project(&verdicts->rule, directory, found);
	} else {
		withhold_rule_survey(&verdicts->rule, directory, found);
	}
}

static int send_aliases(struct verdicts *verdicts, const char *directory)
{
	scoped_writer answer = {0};

	wire_put_u8(&answer, 0);
	if (is_in_view(verdicts->layout, directory))
		survey(verdicts, directory, &answer);
	return seqpacket_send(verdicts->channel, must_have(answer.data),
			      MIN(answer.size, 1 + MOST_ALIASES_AT_ONCE * sizeof(struct file_id)),
			      NULL, 0);
}

static bool answer_one(struct verdicts *verdicts)
{
	scoped_passed_fds files = {0};
	char path[2 * PATH_MAX];
	const ssize_t size = seqpacket_receive(verdicts->channel, path, sizeof(path), &files, 0);

	if (size <= 0 || path[size - 1] != '\0')
		return false;
	return (files.count > 0 ? send_verdict(verdicts, path, files.items[0])
				: send_aliases(verdicts, path)) == 0;
}

static void *work(void *self)
{
	struct verdicts *verdicts = self;

	while (answer_one(verdicts))
		continue;
	shutdown(verdicts->channel.raw, SHUT_RDWR);
	return NULL;
}

int verdicts_start(const struct layout *layout, struct host_fd *channel, struct verdicts **out)
{
	scoped_free struct verdicts *verdicts = must_have(malloc(sizeof(*verdicts)));

	prepare(verdicts, layout);
	verdicts->channel = host_fd_move(channel);

	const int err = -pthread_create(&verdicts->thread, NULL, work, verdicts);

	if (err == 0)
		*out = move_pointer(&verdicts);
	else
		release(verdicts);
	return err;
}

void verdicts_stop(struct verdicts **verdicts)
{
	if (!*verdicts)
		return;
	shutdown((*verdicts)->channel.raw, SHUT_RDWR);
	pthread_join((*verdicts)->thread, NULL);
	release(*verdicts);
	free(move_pointer(verdicts));
}

static void survey_way_to(struct verdicts *verdicts, const char *path)
{
	for (scoped_free char *directory = path_parent(path);
	     is_in_view(verdicts->layout, directory) && !text_equal(directory, "/");
	     text_replace(&directory, path_parent(directory)))
		survey(verdicts, directory, NULL);
}

enum verdict verdicts_predict(const struct layout *layout, const struct resolution *resolution)
{
	__attribute__((cleanup(release))) struct verdicts verdicts;
	scoped_writer copy = {0};
	scoped_fd file = HOST_FD_NONE;

	prepare(&verdicts, layout);
	for (size_t i = 0; i < resolution->links.count; i++)
		survey_way_to(&verdicts, resolution->links.items[i]);
	survey_way_to(&verdicts, resolution->end);
	if (host_fd_open(resolution->end, O_RDONLY | O_NONBLOCK | O_NOFOLLOW, &file) < 0)
		return VERDICT_DENIED;
	return judge(&verdicts, resolution->end, file, &copy);
}
