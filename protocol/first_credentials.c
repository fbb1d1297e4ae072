/* The supervisor does not link this. */
#include <unistd.h>

#include "base/scoped.h"
#include "protocol/credentials.h"

struct credentials *credentials_make_first(bool fakes_root)
{
	const bool is_mapped = fakes_root && geteuid() != 0;
	const int count = is_mapped ? 0 : getgroups(0, NULL);
	const uid_t uid = is_mapped ? 0 : geteuid();
	const gid_t gid = is_mapped ? 0 : getegid();
	const uint64_t all = uid == 0 ? ALL_CAPABILITIES : 0;
	scoped_free struct credentials *first =
		count < 0 ? NULL : malloc(sizeof(*first) + (size_t)count * sizeof(gid_t));

	if (!first)
		return NULL;
	*first = (struct credentials){.user = {uid, uid, uid, uid},
				      .group = {gid, gid, gid, gid},
				      .effective = all,
				      .permitted = all,
				      .bounding = all,
				      .group_count = (size_t)count};
	return getgroups(count, first->groups) < 0 ? NULL : move_pointer(&first);
}
