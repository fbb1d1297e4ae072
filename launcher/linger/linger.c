#include "launcher/linger/linger.h"

#include <sys/param.h>

#include "base/deadline.h"
#include "base/scoped.h"
#include "cli/say.h"
#include "protocol/supervisor.h"

struct linger_wait {
	struct host_fd channel;
	struct stat input;
	bool is_on;
	bool is_settled; /* the last look found nothing to wait for */
	enum leftover_occasion occasion;
	struct leftovers *leftovers;
	uint64_t deadline;
	uint64_t next_look;
	struct text_list killed; /* the names of idle ones */
	struct problem loss;
};

struct linger_wait *linger_new(struct host_fd channel, struct host_fd input)
{
	struct linger_wait *linger = must_have(calloc(1, sizeof(*linger)));

	linger->channel = channel;
	fstat(input.raw, &linger->input);
	return linger;
}

void linger_begin(struct linger_wait *linger, enum leftover_occasion occasion, pid_t session,
		  uint64_t deadline)
{
	leftovers_free(linger->leftovers);
	linger->leftovers = leftovers_new(occasion, session, &linger->input);
	linger->is_on = true;
	linger->occasion = occasion;
	linger->deadline = deadline;
}

bool linger_is_on(const struct linger_wait *linger)
{
	return linger->is_on;
}

enum leftover_occasion linger_occasion(const struct linger_wait *linger)
{
	return linger->occasion;
}

uint64_t linger_due(const struct linger_wait *linger)
{
	return linger->is_on ? MIN(linger->next_look, linger->deadline) : NEVER;
}

bool linger_advance(struct linger_wait *linger)
{
	if (clock_now() >= linger->next_look) {
		linger->next_look = NEVER;
		supervisor_order(linger->channel,
				 (struct supervisor_order){.kind = ORDER_LIST_PROCESSES}, NULL);
	}
	return clock_now() < linger->deadline;
}

/* An idle daemon may hold open the pipe whose end a gzip or a tee is waiting for. */
static bool kill_feeders(struct linger_wait *linger)
{
	scoped_vector struct pids feeders = {0};

	leftovers_list_feeders(linger->leftovers, &feeders);
	leftovers_add_names(linger->leftovers, LEFTOVERS_KILLED, &linger->killed);
	vector_for_each(pid, &feeders)
		supervisor_order(linger->channel,
				 (struct supervisor_order){ORDER_KILL_PROCESS, *pid, 0}, NULL);
	return feeders.count > 0;
}

bool linger_look(struct linger_wait *linger, struct wire_reader ids)
{
	struct leftovers *leftovers = linger->leftovers;
	const bool goes_on = leftovers_look(leftovers, ids) ||
			     (linger->occasion < LEFTOVERS_OF_EXEC && kill_feeders(linger));

	linger->next_look = clock_now() + LEFTOVER_LOOK_MS;
	linger->is_settled = !goes_on;
	return goes_on;
}

static char *join(const struct text_list *names)
{
	char *text = text_copy(names->items[0]);

	for (size_t i = 1; i < names->count; i++)
		text_replace(&text, text_format("%s, %s", text, names->items[i]));
	return text;
}

static void tell_of_work(struct linger_wait *linger, const struct text_list *working)
{
	scoped_free char *names = join(working);
	const char *remedy = "have the command wait for them, or raise --linger";

	if (linger->occasion == LEFTOVERS_OF_EXEC)
		say("leftover processes are still at work, and what they print from now on is "
		    "dropped: %s",
		    names);
	else if (leftovers_are_writing(linger->leftovers))
		problem_set(&linger->loss, -ETIMEDOUT,
			    "killed leftover processes that were still writing, so their work is "
			    "incomplete: %s; %s",
			    names, remedy);
	else
		say("killed leftover processes that were still at work: %s; %s", names, remedy);
}

void linger_end(struct linger_wait *linger, enum linger_ending ending, bool is_quiet)
{
	const struct leftovers *leftovers = linger->leftovers;
	scoped_list working = {0};

	linger->is_on = false;
	if (ending == LINGER_CUT && !linger->is_settled)
		leftovers_add_names(leftovers, LEFTOVERS_WORKING, &working);
	if (working.count > 0)
		tell_of_work(linger, &working);
	if (ending == LINGER_CUT)
		leftovers_add_names(leftovers, working.count ? LEFTOVERS_IDLE : LEFTOVERS_ALL,
				    &linger->killed);
	if (linger->killed.count > 0 && !is_quiet && linger->occasion == LEFTOVERS_OF_RUN) {
		scoped_free char *names = join(&linger->killed);

		say("killed idle processes that the command left behind: %s", names);
	}
}

void linger_cancel(struct linger_wait *linger)
{
	linger->is_on = false;
}

const struct problem *linger_loss(const struct linger_wait *linger)
{
	return linger->loss.text[0] ? &linger->loss : NULL;
}

void linger_free(struct linger_wait **owner)
{
	scoped_free struct linger_wait *linger = move_pointer(owner);

	leftovers_free(linger->leftovers);
	text_list_free(&linger->killed);
}
