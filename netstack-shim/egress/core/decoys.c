#include "netstack-shim/egress/core/decoys.h"

#include <string.h>
#include <sys/param.h>

#include "base/scoped.h"
#include "netstack-shim/egress/core/report.h"

enum {
	TLS_HANDSHAKE = 0x16,
	PIECE_SIZE = 16 << 10,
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

/* Encoders wrap their output, so the ends of lines are left out. */
static bool search_piece(const struct text_list *marks, struct decoy_search *search,
			 const uint8_t *bytes, size_t size)
{
	uint8_t text[sizeof(search->tail) + PIECE_SIZE];
	uint8_t *end = mempcpy(text, search->tail, sizeof(search->tail));

	for (size_t i = 0; i < size; i++) {
		if (bytes[i] != '\r' && bytes[i] != '\n')
			*end++ = bytes[i];
	}
	memcpy(search->tail, end - sizeof(search->tail), sizeof(search->tail));
	return has_mark(marks, text, (size_t)(end - text));
}

bool decoys_search_stream(const struct egress *egress, struct decoy_search *search,
			  const uint8_t *bytes, size_t size)
{
	const struct text_list *marks = &egress->plan.decoy_marks;

	if (marks->count == 0 || size == 0)
		return false;
	search->is_over |= !search->has_begun && bytes[0] == TLS_HANDSHAKE;
	search->has_begun = true;
	for (size_t done = 0; done < size && !search->is_over; done += PIECE_SIZE) {
		search->is_over =
			search_piece(marks, search, bytes + done, MIN(size - done, PIECE_SIZE));
		if (search->is_over)
			return true;
	}
	return false;
}
