#include "selftest/guest/users.h"

#include <sys/stat.h>
#include <unistd.h>

#include "selftest/guest/tools.h"

enum {
	OTHER_USER = 4242
};

bool regain_root(const struct brief *brief)
{
	if (!brief->has_options)
		return true;
	if (brief->is_again) {
		insist(brief, getuid() == OTHER_USER && geteuid() == 0);
		return true;
	}
	insist(brief,
	       chmod(PROBE_PROGRAM, S_ISUID | 0755) == 0 && setresuid(OTHER_USER, 0, 0) == 0);
	run_again();
	return false;
}
