/* Looks for the decoys' text in what guests send, as far as that can be read. It stops nothing. */
#pragma once

#include "netstack-shim/egress/core/egress.h"

enum {
	DECOY_LONGEST_MARK = 64
};

/* For one connection. Starts zeroed. */
struct decoy_search {
	bool has_begun;
	bool is_over;
	uint8_t tail[DECOY_LONGEST_MARK]; /* of the bytes so far */
};

void decoys_search_name(const struct egress *egress, const struct sender *sender, const char *name);
/* Takes the next bytes. Returns true at most once, when a decoy has been found. */
bool decoys_search_stream(const struct egress *egress, struct decoy_search *search,
			  const uint8_t *bytes, size_t size);
/* `connection` is 0 for a name. */
void decoys_report(const struct sender *sender, const char *object, uint64_t connection);
