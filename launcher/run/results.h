/* What becomes of a sandbox when its run is over. */
#pragma once

#include "launcher/evidence/outcome.h"
#include "launcher/setup/setup.h"

/* Saves its home, makes the exports, counts its changes, and keeps or removes it. */
void results_collect(const struct policy *policy, struct setup *setup, struct outcome *outcome);

/* The closing line, if there is anything to review. */
void results_say(const struct setup *setup, const struct outcome *outcome);
