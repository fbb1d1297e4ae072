/* Judging one probe by its trials. */
#pragma once

#include "selftest/driver/trial.h"

enum verdict {
	VERDICT_HELD,
	VERDICT_BROKEN,
	VERDICT_UNTESTED,
	VERDICT_COUNT,
};

struct result {
	const struct probe *probe;
	enum verdict verdict;
	char reason[512]; /* printable ASCII; may be empty for a probe that held */
	struct trial control;
	struct trial inside;
};

void verdict_reach(const struct options *options, const struct probe *probe, struct result *out);

const char *verdict_name(enum verdict verdict);
