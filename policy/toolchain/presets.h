/* What each value of --with stands for. */
#pragma once

#include "policy/toolchain/search.h"

/* NULL follows the last. */
extern const char *const toolchain_presets[];

bool toolchain_is_preset(const char *name);

/* Adds a preset or a program. Returns false if `name` is neither. */
bool toolchain_find(struct toolchain_search *search, const char *name);

/* The preset that has `path` among its main programs or in its places; or NULL. */
const char *toolchain_preset_of(const struct toolchain_host *host, const char *path);
