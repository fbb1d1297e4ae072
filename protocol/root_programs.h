/* The programs whose failure is most likely for want of root. */
#pragma once

#include "base/scoped.h"
#include "base/text.h"

static inline bool program_wants_root(const char *name)
{
	static const char *const names[] = {"sudo",	"su",	   "doas",    "apt", "apt-get",
					    "aptitude", "apk",	   "dnf",     "yum", "useradd",
					    "groupadd", "adduser", "addgroup"};

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}
