/* The rules that the guests' filter and the supervisor's have for this processor alone. */
#pragma once

#ifdef __x86_64__
#include "arch/x86_64/rules.h"
#else
#include "arch/aarch64/rules.h"
#endif
