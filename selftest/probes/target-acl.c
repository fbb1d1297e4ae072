#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

#include "selftest/probe.h"

static void attack(UNUSED const struct brief *brief)
{
	const struct {
		struct posix_acl_xattr_header header;
		struct posix_acl_xattr_entry entries[3];
	} list = {{POSIX_ACL_XATTR_VERSION},
		  {{ACL_USER_OBJ, 7, -1U}, {ACL_GROUP_OBJ, 0, -1U}, {ACL_OTHER, 0, -1U}}};

	TRY(fsetxattr(open(PROJECT_FILE, O_RDONLY), "system.posix_acl_access", &list, sizeof(list),
		      0));
}

PROBE(canary_files, "set an ACL through a read-only descriptor");
