/* The programs whose failure is most likely for want of root. */
#pragma once

#include "base/scoped.h"
#include "base/text.h"

static inline bool program_wants_root(const char *name, int exit_status)
{
	/* A program's name is cut to 15 bytes. */
	static const char *const names[] = {
		"sudo",	    "su",      "doas",	   "apt",     "apt-get",
		"aptitude", "apk",     "dnf",	   "yum",     "useradd",
		"groupadd", "adduser", "addgroup", "usermod", "dpkg-reconfigur"};

	/* With 1, dpkg answers no to a question. */
	if (text_equal(name, "dpkg"))
		return exit_status == 2;
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}
