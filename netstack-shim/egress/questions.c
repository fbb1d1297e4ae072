#include "netstack-shim/egress/questions.h"

#include <stdio.h>
#include <sys/queue.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/report.h"
#include "policy/net/mute.h"

enum {
	MOST_QUESTIONS = 100
};

struct asker {
	STAILQ_ENTRY(asker) link;
	void (*answered)(void *self);
	void *self;
};

struct questions {
	struct open_question {
		char *program;
		char *destination;
		STAILQ_HEAD(, asker) askers;
	} items[MOST_QUESTIONS];
	size_t count;
	size_t answered; /* the next one, if there is one, is before the operator */
};

static void put_next(const struct questions *questions)
{
	struct egress_event event = {.kind = EGRESS_QUESTION};

	EGRESS_SET(event.program, questions->items[questions->answered].program);
	EGRESS_SET(event.object, questions->items[questions->answered].destination);
	report_event(&event);
}

/* Returns its number, or MOST_QUESTIONS. */
static size_t enter(struct questions *questions, const char *program, const char *destination)
{
	size_t i = 0;

	while (i < questions->count && !text_equal(questions->items[i].destination, destination))
		i++;
	if (i < questions->count || i == MOST_QUESTIONS)
		return i;
	questions->items[i].program = text_copy(program);
	questions->items[i].destination = text_copy(destination);
	STAILQ_INIT(&questions->items[i].askers);
	if (questions->count++ == questions->answered)
		put_next(questions);
	return i;
}

bool questions_ask(struct egress *egress, const char *program, struct net_destination destination,
		   void (*answered)(void *self), void *self)
{
	if (!egress->plan.settings.ask)
		return false;
	if (!egress->questions)
		egress->questions = must_have(calloc(1, sizeof(*egress->questions)));

	scoped_free char *text = net_destination_text(destination);

	if (mute_covers(&egress->plan.settings.muted, program, text))
		return false;

	const size_t number = enter(egress->questions, program, text);

	if (number < egress->questions->answered || number == MOST_QUESTIONS)
		return false;

	struct asker *asker = must_have(malloc(sizeof(*asker)));

	*asker = (struct asker){.answered = answered, .self = self};
	STAILQ_INSERT_TAIL(&egress->questions->items[number].askers, asker, link);
	return true;
}

void questions_answer(struct egress *egress, bool is_yes)
{
	struct questions *questions = egress->questions;

	if (!questions || questions->answered == questions->count)
		return;

	struct open_question *question = &questions->items[questions->answered++];

	if (is_yes)
		net_rule_list_add(&egress->rules.allow, question->destination, NET_WEB_PORTS);
	if (questions->answered < questions->count)
		put_next(questions);
	while (!STAILQ_EMPTY(&question->askers)) {
		scoped_free struct asker *asker = STAILQ_FIRST(&question->askers);

		STAILQ_REMOVE_HEAD(&question->askers, link);
		asker->answered(asker->self);
	}
}
