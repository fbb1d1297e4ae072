#include "review/doubt.h"

#include "review/content.h"

enum {
	MOST_NAMED = 20
};

static bool removes(const struct delta *delta)
{
	return !delta->guest.mode || S_ISDIR(delta->host.mode) != S_ISDIR(delta->guest.mode);
}

/* The name may have been given to another file since, and this one emptied for another use. */
static bool truncates(struct review *review, const struct delta *delta)
{
	const struct merged_file host = delta_host_side(delta);

	return S_ISREG(host.mode) && S_ISREG(delta->guest.mode) && delta->guest.size < host.size &&
	       (delta->guest.size == 0 || content_extends(&review->merged, &host, &delta->guest));
}

static void hold_back(struct delta *delta)
{
	delta->is_doubtful = true;
	/* What was moved from here then arrives as a copy. */
	if (delta->to)
		delta->to->from = NULL;
	if (delta->from)
		delta->from->to = NULL;
	delta->to = delta->from = NULL;
}

void doubt_classify(struct review *review)
{
	const struct damage *damage = &review->damage;
	const bool doubts_all = damage->losses.in_journal;

	if (!damage_exists(damage))
		return;
	for_each_delta(delta, review) {
		const struct delta *parent = delta->parent;
		const bool is_lost = damage_has_lost(damage, delta->path);

		/* git_plan.c lets nothing of the host's go that Git needs. */
		if (!delta->differs || delta_is_gits(delta))
			continue;
		if ((parent && parent->is_doubtful) ||
		    (delta->host.mode && (doubts_all || is_lost) && removes(delta)) ||
		    (doubts_all && truncates(review, delta)))
			hold_back(delta);
		delta->saves |= doubts_all && delta->host.mode;
	}
}

void doubt_describe(const struct review *review, struct text_list *lines)
{
	size_t count = 0;

	damage_describe(review->sandbox, &review->damage, lines);
	for_each_delta(delta, review) {
		if (delta->is_doubtful && !(delta->parent && delta->parent->is_doubtful) &&
		    !delta->is_named && count++ < MOST_NAMED)
			text_list_add(
				lines,
				text_format("held back: %s: the damage may be all that removes or "
					    "shortens it; to apply that, give it as a PATH",
					    delta->label));
	}
	if (count > MOST_NAMED)
		text_list_add(lines, text_format("held back: %zu more", count - MOST_NAMED));
}
