#include "launcher/run/watchers.h"

#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "cli/masking/masking.h"
#include "launcher/network/network.h"
#include "protocol/control.h"

enum {
	MOST_LINES = 2000
};

struct watcher {
	struct host_fd socket; /* none if the slot is free */
	bool can_answer;
	uint64_t next_line;
	uint64_t question; /* the number of the one that it knows to be open, or 0 */
};

struct watchers {
	struct watcher slots[MOST_WATCHERS];
	char *lines[MOST_LINES]; /* a ring */
	uint64_t line_count;
	struct watch_message question; /* the open one, unless its `question` is 0 */
};

#define for_each_watcher(each, watchers)                                                         \
	for (struct watcher *each = (watchers)->slots; each < (watchers)->slots + MOST_WATCHERS; \
	     each++)

struct watchers *watchers_new(void)
{
	struct watchers *watchers = must_have(calloc(1, sizeof(*watchers)));

	for_each_watcher(watcher, watchers)
		watcher->socket = HOST_FD_NONE;
	return watchers;
}

/* A watcher that does not read must not hold up the sandbox. */
static bool send_now(const struct watcher *watcher, const struct watch_message *message)
{
	const size_t size = offsetof(struct watch_message, text) + strlen(message->text) + 1;

	return seqpacket_send(watcher->socket, message, size, NULL, MSG_DONTWAIT) == 0;
}

static bool is_behind(const struct watchers *watchers, const struct watcher *watcher)
{
	return watcher->next_line < watchers->line_count ||
	       watcher->question != watchers->question.question;
}

static void catch_up(const struct watchers *watchers, struct watcher *watcher)
{
	if (!host_fd_valid(watcher->socket))
		return;
	if (watchers->line_count - watcher->next_line > MOST_LINES)
		watcher->next_line = watchers->line_count - MOST_LINES;
	for (; watcher->next_line < watchers->line_count; watcher->next_line++) {
		struct watch_message message = {.kind = WATCHED_LINE};

		snprintf(message.text, sizeof(message.text), "%s",
			 watchers->lines[watcher->next_line % MOST_LINES]);
		if (!send_now(watcher, &message))
			return;
	}
	if (is_behind(watchers, watcher) && send_now(watcher, &watchers->question))
		watcher->question = watchers->question.question;
}

void watchers_add(struct watchers *watchers, struct host_fd *socket, bool can_answer)
{
	for_each_watcher(watcher, watchers) {
		if (host_fd_valid(watcher->socket))
			continue;
		*watcher = (struct watcher){host_fd_move(socket), .can_answer = can_answer};
		send_now(watcher, &(struct watch_message){.kind = WATCHED_START});
		return;
	}
}

void watchers_tell(struct watchers *watchers, const char *line)
{
	text_replace(&watchers->lines[watchers->line_count++ % MOST_LINES], text_copy(line));
	for_each_watcher(watcher, watchers)
		catch_up(watchers, watcher);
}

void watchers_watch(const struct watchers *watchers, struct pollfd watches[MOST_WATCHERS])
{
	for (size_t i = 0; i < MOST_WATCHERS; i++)
		watches[i] = (struct pollfd){
			.fd = watchers->slots[i].socket.raw,
			.events =
				POLLIN | (is_behind(watchers, &watchers->slots[i]) ? POLLOUT : 0)};
}

static void hear(struct watcher *watcher, struct network *network)
{
	struct watch_answer answer;
	const ssize_t size =
		seqpacket_receive(watcher->socket, &answer, sizeof(answer), NULL, MSG_DONTWAIT);

	if (size == sizeof(answer))
		network_answer(network, answer.question, answer.is_yes == 1);
	else if (size != -EAGAIN)
		host_fd_close(&watcher->socket);
}

static void note_question(struct watchers *watchers, const struct network_question *question)
{
	struct watch_message *message = &watchers->question;

	if (question->number == message->question)
		return;

	scoped_free char *program = mask_text(question->program);
	scoped_free char *destination = mask_text(question->destination);

	*message = (struct watch_message){.kind = WATCHED_QUESTION, .question = question->number};
	EGRESS_SET(message->program, program);
	EGRESS_SET(message->text, destination);
}

void watchers_advance(struct watchers *watchers, const struct pollfd watches[MOST_WATCHERS],
		      struct network *network)
{
	bool can_answer = false;

	for (size_t i = 0; i < MOST_WATCHERS; i++) {
		struct watcher *watcher = &watchers->slots[i];

		if (watches[i].revents & ~POLLOUT)
			hear(watcher, network);
		can_answer |= host_fd_valid(watcher->socket) && watcher->can_answer;
	}
	if (!can_answer)
		network_refuse_if_unasked(network);
	note_question(watchers, network_question(network));
	for_each_watcher(watcher, watchers)
		catch_up(watchers, watcher);
}

void watchers_free(struct watchers **owner)
{
	scoped_free struct watchers *watchers = move_pointer(owner);

	for_each_watcher(watcher, watchers)
		host_fd_close(&watcher->socket);
	for (size_t i = 0; i < MOST_LINES; i++)
		free(watchers->lines[i]);
}
