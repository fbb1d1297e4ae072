#include "vfs/tree/owners.h"

/* Stored for a guest's user that happens to have the operator's number. No file can have it. */
#define NAMESAKE NO_ID

static bool is_mapped(void)
{
	return vfs.credentials->user.real != vfs.operator_ids.uid;
}

static uint32_t shown_id(uint32_t stored, uint32_t operators)
{
	if (stored == NAMESAKE)
		return operators;
	return stored == operators && is_mapped() ? 0 : stored;
}

struct owner owner_shown(const struct attributes *attr)
{
	return (struct owner){shown_id(attr->uid, vfs.operator_ids.uid),
			      shown_id(attr->gid, vfs.operator_ids.gid)};
}

static void store_id(uint32_t *stored, uint32_t shown, uint32_t operators, uint32_t above)
{
	if (shown == NO_ID)
		return;
	if (shown == 0 && is_mapped())
		*stored = above == operators ? operators : 0;
	else
		*stored = shown == operators && is_mapped() ? NAMESAKE : shown;
}

void owner_store(struct attributes *attr, struct owner shown, struct node *directory)
{
	const struct attributes above = node_state(directory).attr;

	store_id(&attr->uid, shown.uid, vfs.operator_ids.uid, above.uid);
	store_id(&attr->gid, shown.gid, vfs.operator_ids.gid, above.gid);
}
