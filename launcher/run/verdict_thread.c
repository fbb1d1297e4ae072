#include "launcher/run/verdict_thread.h"

#include <limits.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/scoped.h"
#include "base/seqpacket.h"
#include "policy/resolve/verdicts.h"
#include "protocol/verdict_answers.h"

struct verdict_thread {
	struct verdicts *verdicts;
	struct host_fd channel;
	struct file_ids untold; /* the aliases that the last answer had no room for */
	pthread_mutex_t layout_lock;
	pthread_t id;
};

static int answer_about_file(struct verdict_thread *thread, const char *path, struct host_fd file)
{
	scoped_writer copy = {0};
	const struct verdict_answer answer = verdicts_judge(thread->verdicts, path, file, &copy);

	return verdict_send(thread->channel, answer, &copy);
}

static int answer_about_links(struct verdict_thread *thread, const char *path)
{
	struct file_ids *untold = &thread->untold;

	if (!verdicts_survey(thread->verdicts, path, untold) || untold->failed)
		return -ECANCELED;

	const size_t count = MIN(untold->count, MOST_ALIASES_AT_ONCE);
	const enum links_extent extent =
		verdicts_know_all_links(thread->verdicts) ? LINKS_ALL : LINKS_SO_FAR;

	untold->count -= count;
	return verdict_send_aliases(thread->channel, untold->count > 0 ? LINKS_MORE : extent,
				    count > 0 ? &untold->items[untold->count] : NULL, count);
}

void verdict_thread_hold(struct verdict_thread *thread)
{
	pthread_mutex_lock(&thread->layout_lock);
}

void verdict_thread_release(struct verdict_thread *thread)
{
	pthread_mutex_unlock(&thread->layout_lock);
}

void verdict_thread_expire_links(struct verdict_thread *thread)
{
	verdicts_expire_links(thread->verdicts);
}

static bool answer_one(struct verdict_thread *thread)
{
	scoped_passed_fds files = {0};
	char path[2 * PATH_MAX];
	const ssize_t size = seqpacket_receive(thread->channel, path, sizeof(path), &files, 0);

	if (size <= 0 || path[size - 1] != '\0')
		return false;
	verdict_thread_hold(thread);

	const int err = files.count > 0 ? answer_about_file(thread, path, files.items[0])
					: answer_about_links(thread, path);

	verdict_thread_release(thread);
	return err == 0;
}

static void *work(void *self)
{
	struct verdict_thread *thread = self;

	while (answer_one(thread))
		continue;
	shutdown(thread->channel.raw, SHUT_RDWR);
	return NULL;
}

static void release(struct verdict_thread *thread)
{
	host_fd_close(&thread->channel);
	verdicts_free(&thread->verdicts);
	vector_clear(&thread->untold);
	free(thread);
}

int verdict_thread_start(const struct layout *layout, struct host_fd *channel,
			 struct verdict_thread **out)
{
	struct verdict_thread *thread = must_have(calloc(1, sizeof(*thread)));

	thread->verdicts = verdicts_new(layout);
	thread->channel = host_fd_move(channel);
	pthread_mutex_init(&thread->layout_lock, NULL);

	const int err = -pthread_create(&thread->id, NULL, work, thread);

	if (err == 0)
		*out = thread;
	else
		release(thread);
	return err;
}

void verdict_thread_stop(struct verdict_thread **owner)
{
	struct verdict_thread *thread = move_pointer(owner);

	if (!thread)
		return;
	shutdown(thread->channel.raw, SHUT_RDWR);
	verdicts_cancel(thread->verdicts);
	pthread_join(thread->id, NULL);
	release(thread);
}
