/*
 * The guest's standard descriptors. Calls on them reach the kernel unchecked, so only those that
 * lead nowhere else are handed in. The others get a pipe or the private terminal in their place.
 */
#pragma once

#include "base/problem.h"
#include "launcher/streams/input_relay.h"
#include "launcher/streams/output_relay.h"
#include "launcher/terminal/terminal.h"

enum stream_kind {
	STREAM_DIRECT,
	STREAM_TERMINAL,
	STREAM_RELAYED, /* a socket that could choose another peer, or a file that could be erased
			 */
	STREAM_DIRECTORY,
	STREAM_HANDLE, /* O_PATH, a pidfd, a namespace and their like */
};

enum {
	STREAM_COUNT = 3
};

struct streams {
	struct host_fd guest[STREAM_COUNT];
	struct host_fd guest_terminal;	/* or none */
	int shared_flags[STREAM_COUNT]; /* of a description that the guest shares; else -1 */
	struct input_relay input;
	struct host_fd input_file; /* what the guest has in place of a file; or none */
	struct output_relay relays[STREAM_COUNT]; /* by descriptor; that of the input is unused */
	struct terminal terminal;
	struct output_limit output_limit;
};

/* Which of the descriptors that could be handed in are relayed all the same. */
enum relaying {
	RELAY_NONE,
	RELAY_OUTPUT,
	RELAY_ALL,
};

#define scoped_streams __attribute__((cleanup(streams_close))) struct streams

/* Puts /dev/null in place of closed ones, before another descriptor can get their numbers. */
int streams_fill_closed(void);

enum stream_kind stream_classify(struct host_fd fd);

struct streams streams_none(void);
int streams_open(struct streams *streams, enum relaying relaying, struct problem *problem);
int streams_open_null(struct streams *streams);

/* For output that is relayed: limits its bytes, unless `limit` is 0, and with `for_ci` keeps it
 * from reading as a CI runner's commands.
 */
void streams_restrict(struct streams *streams, uint64_t limit, bool for_ci);

/* Lets the command write to the clipboard of the operator's terminal. */
void streams_allow_clipboard(struct streams *streams);

/* Closes the launcher's copies of the guest's ends, once the supervisor has its own. */
void streams_hand_over(struct streams *streams);

/* Passes on the last output, and leaves the operator's descriptors as they were found. */
void streams_finish(struct streams *streams, uint64_t deadline);

/* Passes on the output that waits, as far as that takes no waiting. */
void streams_catch_up(struct streams *streams);

/* After streams_finish(): fails if any bytes were lost, other than to a reader that had gone. */
int streams_check(const struct streams *streams, struct problem *problem);

void streams_close(struct streams *streams);
