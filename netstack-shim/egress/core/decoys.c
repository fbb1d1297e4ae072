#include "netstack-shim/egress/core/decoys.h"

#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/report.h"

enum {
	TLS_HANDSHAKE = 0x16
};

void decoys_report(const struct sender *sender, const char *object, uint64_t connection)
{
	struct egress_event event = {.kind = EGRESS_SENT_DECOY, .id = connection};

	egress_event_set_sender(&event, sender);
	EGRESS_SET(event.object, object);
	report_event(&event);
}

/* A long text has to be cut into labels, and a name has no case. */
void decoys_search_name(const struct egress *egress, const struct sender *sender, const char *name)
{
	const struct text_list *marks = &egress->plan.decoy_marks;
	scoped_free char *joined = text_copy(name);
	char *end = joined;

	for (const char *at = name; *at; at++) {
		if (*at != '.')
			*end++ = *at;
	}
	*end = '\0';
	for (size_t i = 0; i < marks->count; i++) {
		if (strcasestr(joined, marks->items[i])) {
			decoys_report(sender, name, 0);
			return;
		}
	}
}

static bool has_mark(const struct text_list *marks, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < marks->count; i++) {
		if (memmem(bytes, size, marks->items[i], strlen(marks->items[i])))
			return true;
	}
	return false;
}

bool decoys_search_stream(const struct egress *egress, struct decoy_search *search,
			  const uint8_t *bytes, size_t size)
{
	const struct text_list *marks = &egress->plan.decoy_marks;
	const size_t part = MIN(size, sizeof(search->tail));
	uint8_t seam[2 * sizeof(search->tail)];

	if (marks->count == 0 || size == 0)
		return false;
	search->is_over |= !search->has_begun && bytes[0] == TLS_HANDSHAKE;
	search->has_begun = true;
	if (search->is_over)
		return false;
	memcpy(mempcpy(seam, search->tail, sizeof(search->tail)), bytes, part);
	search->is_over =
		has_mark(marks, seam, sizeof(search->tail) + part) || has_mark(marks, bytes, size);
	memcpy(search->tail, size > part ? bytes + size - part : seam + part, sizeof(search->tail));
	return search->is_over;
}
