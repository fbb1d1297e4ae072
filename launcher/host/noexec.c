#include "launcher/host/noexec.h"

#include <sys/statvfs.h>

#include "base/text.h"

bool noexec_holds(const char *path)
{
	struct statvfs system;

	return statvfs(path, &system) == 0 && (system.f_flag & ST_NOEXEC);
}

/* The dynamic linker maps libraries unseen, and says only that it has failed. */
char *noexec_hint(const char *state, const char *target)
{
	if (noexec_holds(state))
		return text_format("no program or library that is made or changed inside can be "
				   "loaded, because the state directory %s is on a noexec "
				   "mount; " NOEXEC_STATE_REMEDY,
				   state);
	if (target && noexec_holds(target))
		return text_copy(
			"the project's own programs and libraries cannot be loaded, because "
			"it is on a noexec mount; copy them inside first, or move the project");
	return NULL;
}
