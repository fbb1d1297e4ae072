/* The launcher's thread that tells the supervisor which files are withheld. */
#pragma once

#include "policy/layout/layout.h"
#include "protocol/verdicts.h"

struct verdicts;

/*
 * Takes `channel`, and answers there as in protocol/verdicts.h. The layout must not change until
 * verdicts_stop().
 */
int verdicts_start(const struct layout *layout, struct host_fd *channel, struct verdicts **out);
void verdicts_stop(struct verdicts **verdicts);

/* What a run would answer about the regular file at the resolution's end. */
enum verdict verdicts_predict(const struct layout *layout, const struct resolution *resolution);
