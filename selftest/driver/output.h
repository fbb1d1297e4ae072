/* The results as text, which is printed as they come, or as one JSON object at the end. */
#pragma once

#include <jansson.h>

#include "selftest/driver/verdict.h"

struct output {
	const struct options *options;
	json_t *probes;
	json_t *walls; /* from the first report that had them, or NULL */
	int counts[VERDICT_COUNT];
};

/* Printable ASCII, with \xNN for any other byte. The caller frees it. Aborts without memory. */
__attribute__((returns_nonnull)) char *output_escape(const char *bytes, size_t size);

void output_begin(struct output *output, const struct options *options);
/* A probe that is only listed. */
void output_probe(struct output *output, const struct probe *probe);
void output_result(struct output *output, const struct result *result);
void output_end(struct output *output);
