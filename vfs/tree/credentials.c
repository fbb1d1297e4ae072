#include "vfs/tree/credentials.h"

#include <linux/securebits.h>
#include <unistd.h>

struct actor {
	const struct credentials *credentials;
	struct owner ids;
	uint64_t capabilities;
};

static _Thread_local struct actor acting;

const struct credentials *vfs_credentials_of(const struct vfs_caller *caller)
{
	return caller && caller->credentials ? caller->credentials : vfs.credentials;
}

bool vfs_users_can_change(void)
{
	return vfs.credentials->permitted != 0;
}

bool vfs_acts_as_first(const struct credentials *credentials)
{
	return memcmp(credentials, vfs.credentials, offsetof(struct credentials, inheritable)) == 0;
}

static struct actor actor_of(const struct vfs_caller *caller)
{
	const struct credentials *own = vfs_credentials_of(caller);
	const uint64_t of_real_user = own->user.real == 0 ? own->permitted : 0;

	if (!caller || !caller->as_real_user)
		return (struct actor){own, {own->user.file, own->group.file}, own->effective};
	return (struct actor){own,
			      {own->user.real, own->group.real},
			      own->securebits & SECBIT_NO_SETUID_FIXUP ? own->effective
								       : of_real_user};
}

void credentials_act_for(const struct vfs_caller *caller)
{
	acting = caller ? actor_of(caller) : (struct actor){0};
}

static struct actor current(void)
{
	return acting.credentials ? acting : actor_of(NULL);
}

bool has_capability(int capability)
{
	return current().capabilities & CAPABILITY(capability);
}

struct owner acting_owner(void)
{
	return current().ids;
}

static bool is_member(struct actor actor, gid_t gid)
{
	return gid == actor.ids.gid || credentials_list_group(actor.credentials, gid);
}

bool in_group(gid_t gid)
{
	return is_member(current(), gid);
}

/* As generic_permission() in Linux: either the mode or a capability must allow all of it. */
static bool allows(struct actor actor, const struct attributes *attr, int mode)
{
	const struct owner owner = owner_shown(attr);
	const int shift = owner.uid == actor.ids.uid ? 6 : is_member(actor, owner.gid) ? 3 : 0;
	const bool only_reads = S_ISDIR(attr->mode) ? !(mode & W_OK) : mode == R_OK;

	if (((int)attr->mode >> shift & mode) == mode ||
	    (only_reads && (actor.capabilities & CAPABILITY(CAP_DAC_READ_SEARCH))))
		return true;
	return (actor.capabilities & CAPABILITY(CAP_DAC_OVERRIDE)) &&
	       (S_ISDIR(attr->mode) || !(mode & X_OK) || (attr->mode & 0111));
}

bool mode_allows(const struct attributes *attr, int mode)
{
	return allows(current(), attr, mode);
}

int may_change(const struct node *node)
{
	const struct mount *mount = node->mount;

	if (mount_is_kernel(mount))
		return -EPERM;
	return mount->read_only ? -EROFS : 0;
}

int permission_certain(const struct node *node)
{
	const struct actor first = actor_of(NULL);
	int modes = 0;

	for (int mode = X_OK; mode <= R_OK; mode <<= 1)
		modes |= allows(first, &node->state.attr, mode) ? mode : 0;
	if (node->state.withheld || node->lower.denied_copy)
		modes &= node->directory ? ~R_OK : 0;
	if (node->directory && node->directory->barred)
		modes &= ~X_OK;
	return may_change(node) < 0 ? modes & ~W_OK : modes;
}
