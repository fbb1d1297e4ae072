/* The settings of a repository that can neither run code nor redirect a fetch or a push. */
#pragma once

#include "policy/risk/git_config.h"

enum setting_class {
	SETTING_IS_RISKY,
	SETTING_IS_HARMLESS,
	SETTING_IS_PERSONAL, /* harmless, but it speaks for the operator in later commits */
	SETTING_IS_UPSTREAM, /* harmless for a new branch; it would redirect an old one */
};

/* For giving `key` this value in `file`. A `value` of NULL removes it. */
enum setting_class git_setting_classify(const struct config_file *file, const char *key,
					const char *value);

/* Whether `after` differs from `before` in nothing that is risky. */
bool git_settings_change_is_harmless(const struct config_file *before,
				     const struct config_file *after);
