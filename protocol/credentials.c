#include "protocol/credentials.h"

const struct credentials *credentials_get(struct wire_reader *in)
{
	const struct credentials *credentials = wire_get_raw(in, sizeof(*credentials));

	if (!credentials || credentials->group_count > NGROUPS_MAX)
		return NULL;
	wire_get_raw(in, credentials->group_count * sizeof(gid_t));
	return in->failed ? NULL : credentials;
}

bool credentials_list_group(const struct credentials *credentials, gid_t group)
{
	for (size_t i = 0; i < credentials->group_count; i++) {
		if (credentials->groups[i] == group)
			return true;
	}
	return false;
}
