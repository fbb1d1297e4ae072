#pragma once

#include <stdint.h>

/* Raises this process's limit on descriptors as far as it may, and returns it. Children inherit it.
 */
uint64_t descriptor_limit_raise(void);
