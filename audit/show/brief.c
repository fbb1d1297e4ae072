#include "audit/show/brief.h"

#include <string.h>

#include "audit/log/shown.h"

#define LINK " > "

enum {
	SHORTEST_COMMAND = 14,
	ROOM_FOR_COUNT = sizeof(", and 999 more") - 1,
};

/* Leaves out `skipped` commands after the first. The last did the deed, and gets twice the room. */
static char *join(const struct text_list *chain, size_t skipped, size_t room)
{
	char *text = text_copy("");

	for (size_t i = 0; i < chain->count; i += i == 0 ? skipped + 1 : 1) {
		scoped_free char *command =
			shown_start(chain->items[i], i + 1 == chain->count ? 2 * room : room);

		text_replace(&text, text_format("%s%s%s%s", text, i ? LINK : "", command,
						i == 0 && skipped ? LINK "..." : ""));
	}
	return text;
}

/* The longest commands are cut first. If that is not enough, the middle of the chain goes. */
char *brief_chain(const struct text_list *chain, size_t width)
{
	for (size_t skipped = 0;; skipped++) {
		for (size_t room = width; room >= SHORTEST_COMMAND; room--) {
			scoped_free char *text = join(chain, skipped, room);

			if (strlen(text) <= width)
				return move_pointer(&text);
		}
	}
}

static bool is_first_of_chain(const struct finding *finding, const struct finding_case *wanted)
{
	const struct finding_case *first = finding->cases.items;

	while (!finding_cases_share_chain(first, wanted))
		first++;
	return first == wanted;
}

static size_t add_objects(const struct finding *finding, const struct finding_case *first,
			  size_t width, struct text_list *lines)
{
	char *text = text_copy(first->object);
	size_t named = 1;
	size_t more = 0;

	vector_for_each(each, &finding->cases) {
		if (each == first || !finding_cases_share_chain(each, first))
			continue;
		if (more > 0 ||
		    strlen(text) + strlen(", ") + strlen(each->object) + ROOM_FOR_COUNT > width) {
			more++;
			continue;
		}
		text_replace(&text, text_format("%s, %s", text, each->object));
		named++;
	}
	text_replace(&text, shown_text(text, more ? width - ROOM_FOR_COUNT : width));
	if (more > 0)
		text_replace(&text, text_format("%s, and %zu more", text, more));
	text_list_add(lines, text);
	return named;
}

size_t brief_finding(const struct finding *finding, size_t most, size_t width,
		     struct text_list *lines)
{
	size_t named = 0;

	vector_for_each(each, &finding->cases) {
		if (most > 0 && is_first_of_chain(finding, each)) {
			named += add_objects(finding, each, width, lines);
			text_list_add(lines, brief_chain(&each->chain, width));
			most--;
		}
	}
	return named;
}
