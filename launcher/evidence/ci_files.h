/* Where --ci keeps its audit log and its report. policy/ci_preset.h has its other settings. */
#pragma once

#include "policy/policy.h"

/* Names an audit log and a report, where the operator has not. */
int ci_place_evidence(struct policy *policy, struct problem *problem);
