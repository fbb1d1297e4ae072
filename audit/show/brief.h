/* A finding in a few lines of a given width: a pair of them for each chain of processes. */
#pragma once

#include "audit/findings/findings.h"

/*
 * Adds the objects, and then the chain or "", for each of the first `most` chains. Returns how many
 * cases those lines name.
 */
size_t brief_finding(const struct finding *finding, size_t most, size_t width,
		     struct text_list *lines);

/* The caller frees it. `width` must be 60 or more. */
char *brief_chain(const struct text_list *chain, size_t width);
