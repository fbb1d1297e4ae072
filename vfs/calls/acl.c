#include "vfs/calls/acl.h"

#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <string.h>

enum {
	HEADER_BYTES = sizeof(struct posix_acl_xattr_header),
	ENTRY_BYTES = sizeof(struct posix_acl_xattr_entry),
	REQUIRED = ACL_USER_OBJ | ACL_GROUP_OBJ | ACL_OTHER,
	NAMED = ACL_USER | ACL_GROUP,
};

bool acl_is_name(const char *name)
{
	return strcmp(name, XATTR_NAME_POSIX_ACL_ACCESS) == 0 ||
	       strcmp(name, XATTR_NAME_POSIX_ACL_DEFAULT) == 0;
}

static struct posix_acl_xattr_entry entry_at(const void *value, size_t offset)
{
	struct posix_acl_xattr_entry entry;

	memcpy(&entry, (const char *)value + offset, sizeof(entry));
	return entry;
}

static bool has_header(const void *value)
{
	return memcmp(value, &(uint32_t){POSIX_ACL_XATTR_VERSION}, HEADER_BYTES) == 0;
}

bool acl_is_empty(const void *value, size_t size)
{
	return size == 0 || (size == HEADER_BYTES && has_header(value));
}

/* Each tag is a bit, and the entries come in the order of those. */
bool acl_is_valid(const void *value, size_t size)
{
	unsigned seen = 0;

	if (size % ENTRY_BYTES != HEADER_BYTES || !has_header(value))
		return false;
	for (size_t at = HEADER_BYTES; at < size; at += ENTRY_BYTES) {
		const struct posix_acl_xattr_entry entry = entry_at(value, at);
		const unsigned before = entry.e_tag & NAMED ? seen & ~(unsigned)entry.e_tag : seen;

		if (entry.e_perm > S_IRWXO || entry.e_tag > ACL_OTHER || entry.e_tag <= before ||
		    (entry.e_tag & (entry.e_tag - 1)))
			return false;
		seen |= entry.e_tag;
	}
	return (seen & REQUIRED) == REQUIRED && (!(seen & NAMED) || (seen & ACL_MASK));
}

bool acl_is_extended(size_t size)
{
	return size > HEADER_BYTES + 3 * ENTRY_BYTES;
}

/* Where the entry for the owner, the group or the others lies. A mask takes the group's place. */
static size_t offset_of_class(size_t size, int shift)
{
	return shift == 6 ? HEADER_BYTES : size - (size_t)(shift == 3 ? 2 : 1) * ENTRY_BYTES;
}

mode_t acl_to_mode(const void *value, size_t size)
{
	mode_t mode = 0;

	for (int shift = 0; shift <= 6; shift += 3)
		mode |= (mode_t)entry_at(value, offset_of_class(size, shift)).e_perm << shift;
	return mode;
}

void acl_take_mode(void *value, size_t size, mode_t mode)
{
	for (int shift = 0; shift <= 6; shift += 3) {
		struct posix_acl_xattr_entry entry = entry_at(value, offset_of_class(size, shift));

		entry.e_perm = mode >> shift & S_IRWXO;
		memcpy((char *)value + offset_of_class(size, shift), &entry, sizeof(entry));
	}
}
