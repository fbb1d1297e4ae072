/* Access control lists. */
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <linux/xattr.h>
#include <sys/xattr.h>

#include "tests/guest/guest.h"

struct list {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[5];
};

/* The owner may do all, and user 1234 may read and write. */
static const struct list sample = {{POSIX_ACL_XATTR_VERSION},
				   {{ACL_USER_OBJ, 7, -1U},
				    {ACL_USER, 6, 1234},
				    {ACL_GROUP_OBJ, 4, -1U},
				    {ACL_MASK, 6, -1U},
				    {ACL_OTHER, 0, -1U}}};

static void set_list(const char *path, const char *name)
{
	if (setxattr(path, name, &sample, sizeof(sample), 0) < 0) {
		EQUAL(errno, ENOTSUP);
		skip("the file system has no access control lists");
	}
}

/* The permissions of each entry, as digits. */
static char *digits(const char *path, const char *name)
{
	struct list list;
	char *all = "";

	if (getxattr(path, name, &list, sizeof(list)) < 0)
		return text("<%s>", strerrorname_np(errno));
	for (size_t i = 0; i < ARRAY_LENGTH(list.entries); i++)
		all = text("%s%d", all, list.entries[i].e_perm);
	return all;
}

FILE_CASE(list_and_mode_agree)
{
	set_list("file", XATTR_NAME_POSIX_ACL_ACCESS);
	EQUAL(permissions("file"), 0760);
	OK(chmod("file", 0604));
	SAME_TEXT(digits("file", XATTR_NAME_POSIX_ACL_ACCESS), "66404");
	OK(removexattr("file", XATTR_NAME_POSIX_ACL_ACCESS));
	SAME_TEXT(digits("file", XATTR_NAME_POSIX_ACL_ACCESS), "<ENODATA>");
}

FILE_CASE(default_takes_the_place_of_the_umask)
{
	set_list("dir", XATTR_NAME_POSIX_ACL_DEFAULT);
	umask(077);
	OK(open("dir/new", O_CREAT | O_WRONLY, 0666));
	OK(mkdir("dir/made", 0777));
	EQUAL(permissions("dir/new"), 0660);
	SAME_TEXT(digits("dir/new", XATTR_NAME_POSIX_ACL_ACCESS), "66460");
	SAME_TEXT(digits("dir/made", XATTR_NAME_POSIX_ACL_DEFAULT), "76460");
	OK(setxattr("dir", XATTR_NAME_POSIX_ACL_DEFAULT, &sample, sizeof(sample.header), 0));
	SAME_TEXT(digits("dir", XATTR_NAME_POSIX_ACL_DEFAULT), "<ENODATA>");
}

FILE_CASE(bad_lists_are_refused)
{
	struct list unordered = sample;

	set_list("other", XATTR_NAME_POSIX_ACL_ACCESS);
	unordered.entries[0].e_tag = ACL_OTHER;
	FAILS(setxattr("file", XATTR_NAME_POSIX_ACL_ACCESS, &unordered, sizeof(sample), 0), EINVAL);
	FAILS(setxattr("file", XATTR_NAME_POSIX_ACL_ACCESS, &sample, sizeof(sample) - 1, 0),
	      EINVAL);
	FAILS(setxattr("file", XATTR_NAME_POSIX_ACL_DEFAULT, &sample, sizeof(sample), 0), EACCES);
}
