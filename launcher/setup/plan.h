/* Turns a finished set-up into the plan that the supervisor is given. */
#pragma once

#include "launcher/setup/setup.h"
#include "protocol/plan.h"

/* The plan borrows from `setup`. The caller adds the standard descriptors. */
struct sandbox_plan setup_plan(const struct setup *setup, const struct policy *policy,
			       char *const *argv);

/* Whether memory and CPU time are measured, for a limit or for the record. */
bool setup_measures(const struct setup *setup, const struct policy *policy);
