#include "policy/git/client.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "base/seqpacket.h"
#include "cli/helper.h"
#include "protocol/git_request.h"
#include "protocol/helper.h"

/* A repository with a FIFO in it must not hold a guest's call for ever. */
static const struct timeval patience = {.tv_sec = 20};

static bool start(struct git_client *client)
{
	scoped_fd ours = HOST_FD_NONE;
	scoped_fd theirs = HOST_FD_NONE;

	if (seqpacket_pair(&ours, &theirs) < 0 ||
	    setsockopt(ours.raw, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) < 0 ||
	    helper_start((char *[]){"review", REVIEW_SERVE_GIT, NULL}, theirs, &client->pid) < 0)
		return false;
	client->channel = host_fd_move(&ours);
	return true;
}

/* Returns the length of the result, which has a NUL after it; or a negative errno. */
static ssize_t ask(struct git_client *client, enum git_question kind, const char *path,
		   const char *tree, char **out)
{
	scoped_writer question = {0};
	scoped_passed_fds file = {0};
	char byte;

	git_request_encode(&(struct git_request){kind, path, tree}, &question);
	client->has_failed =
		client->has_failed || (client->pid == 0 && !start(client)) ||
		seqpacket_send(client->channel, question.data, question.size, NULL, 0) < 0 ||
		seqpacket_receive(client->channel, &byte, 1, &file, 0) <= 0;
	if (file.count == 0 || lseek(file.items[0].raw, 0, SEEK_SET) < 0)
		return -ENOENT;
	return host_fd_read_all(file.items[0], GIT_LARGEST_ANSWER, out);
}

static bool lies_in_checkout(const struct withhold_subject *subject)
{
	for (scoped_free char *top = path_parent(subject->path);;
	     text_replace(&top, path_parent(top))) {
		scoped_free char *git = path_join(top, ".git");

		if (access(git, F_OK) == 0)
			return true;
		if (text_equal(top, "/") || (subject->tree && !path_below(top, subject->tree)))
			return false;
	}
}

bool git_client_read_committed(void *client, const struct withhold_subject *subject,
			       struct wire_writer *out)
{
	scoped_free char *content = NULL;
	const ssize_t size = lies_in_checkout(subject)
				     ? ask(client, GIT_COMMITTED, subject->path,
					   subject->tree ? subject->tree : "", &content)
				     : -ENOENT;

	if (size > 0)
		wire_put_raw(out, content, (size_t)size);
	return size >= 0 && !out->failed;
}

char *git_client_excludes_file(struct git_client *client, enum git_question kind,
			       const char *target)
{
	char *path = NULL;

	return ask(client, kind, target, "", &path) < 0 ? NULL : path;
}

void git_client_close(struct git_client *client)
{
	if (client->pid == 0)
		return;
	host_fd_close(&client->channel);
	kill(client->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(client->pid, NULL, 0));
	*client = (struct git_client){0};
}
