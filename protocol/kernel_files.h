/* What every sandbox has in /dev, /proc and /sys, apart from its tasks and terminals. */
#pragma once

#include "protocol/view.h"

const struct view_part *kernel_files(size_t *count);
