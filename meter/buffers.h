/* What the kernel holds in the guests' pipes and sockets. */
#pragma once

#include "protocol/meter.h"

uint64_t buffers_measure(const struct meter_question *question);
