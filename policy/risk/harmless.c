#include "base/scoped.h"
#include "policy/risk/risky_names.h"

bool risk_change_is_harmless(UNUSED const char *path, UNUSED const char *in_git_dir,
			     UNUSED struct host_fd before, UNUSED struct host_fd after)
{
	return false;
}
