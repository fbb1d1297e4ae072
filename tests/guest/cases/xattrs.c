/* Extended attributes. */
#include <sys/xattr.h>

#include "tests/guest/guest.h"

static void make_tagged_tree(void)
{
	make_tree();
	if (setxattr("file", "user.colour", "blue", 4, 0) < 0)
		EQUAL(errno, ENOTSUP);
}

static char *attribute(const char *path, const char *name)
{
	char value[64];
	int size = getxattr(path, name, value, sizeof(value));

	return size < 0 ? text("<%s>", strerrorname_np(errno)) : text("%.*s", size, value);
}

/* Leaves out other namespaces, where a security module may keep a label. */
static char *user_names(const char *path)
{
	char list[1024];
	char *names = "";
	long size = OK(listxattr(path, list, sizeof(list)));

	for (char *name = list; name < list + size; name += strlen(name) + 1)
		if (strncmp(name, "user.", 5) == 0)
			names = text("%s%s;", names, name);
	return names;
}

static void need_attributes(void)
{
	if (getxattr("file", "user.colour", NULL, 0) < 0 && errno == ENOTSUP)
		skip("the file system has no user attributes");
}

CASE_WITH(can_be_read, make_tagged_tree)
{
	char small[2];

	need_attributes();
	SAME_TEXT(attribute("link", "user.colour"), "blue");
	SAME_TEXT(attribute("file", "user.absent"), "<ENODATA>");
	SAME_TEXT(user_names("file"), "user.colour;");
	EQUAL(fgetxattr(OK(open("file", O_RDONLY)), "user.colour", NULL, 0), 4);
	CHECK(flistxattr(OK(open("file", O_RDONLY)), NULL, 0) >= (long)sizeof("user.colour"));
	FAILS(getxattr("file", "user.colour", small, sizeof(small)), ERANGE);
	FAILS(listxattr("file", small, sizeof(small)), ERANGE);
	FAILS(lgetxattr("link", "user.colour", NULL, 0), ENODATA);
}

CASE_WITH(survive_other_changes, make_tagged_tree)
{
	need_attributes();
	put("file", "rewritten");
	OK(rename("file", "moved"));
	OK(setxattr("moved", "user.size", "", 0, 0));
	SAME_TEXT(attribute("moved", "user.colour"), "blue");
	SAME_TEXT(attribute("moved", "user.size"), "");
	put("file", "");
	SAME_TEXT(user_names("file"), "");
}

CASE_WITH(create_and_replace, make_tagged_tree)
{
	need_attributes();
	FAILS(setxattr("file", "user.colour", "red", 3, XATTR_CREATE), EEXIST);
	FAILS(setxattr("file", "user.absent", "red", 3, XATTR_REPLACE), ENODATA);
	OK(fsetxattr(OK(open("file", O_RDONLY)), "user.colour", "red", 3, XATTR_REPLACE));
	OK(lsetxattr("dir", "user.colour", "green", 5, XATTR_CREATE));
	SAME_TEXT(attribute("file", "user.colour"), "red");
	SAME_TEXT(attribute("dir", "user.colour"), "green");
	CHECK(is_old(status("file").st_mtim));
}

CASE_WITH(can_be_removed, make_tagged_tree)
{
	need_attributes();
	OK(fremovexattr(OK(open("file", O_RDONLY)), "user.colour"));
	SAME_TEXT(user_names("file"), "");
	FAILS(removexattr("file", "user.colour"), ENODATA);
}

CASE_WITH(errors, make_tagged_tree)
{
	need_attributes();
	FAILS(setxattr("file", "", "x", 1, 0), ERANGE);
	FAILS(setxattr("file", text("user.%s", repeated("n", 251)), "x", 1, 0), ERANGE);
	FAILS(setxattr("file", "user.big", repeated("x", 65537), 65537, 0), E2BIG);
	FAILS(setxattr("file", "user.a", "x", 1, 4), EINVAL);
	FAILS(setxattr("file", "unknown.a", "x", 1, 0), ENOTSUP);
	FAILS(setxattr("missing", "user.a", "x", 1, 0), ENOENT);
	FAILS(lsetxattr("link", "user.a", "x", 1, 0), EPERM);
	FAILS(setxattr("fifo", "user.a", "x", 1, 0), EPERM);
	FAILS(fsetxattr(OK(open("file", O_PATH)), "user.a", "x", 1, 0), EBADF);
}

CASE_WITH(follow_the_permissions, make_tagged_tree)
{
	need_attributes();
	OK(chmod("file", 0));
	ROOT_ONLY(getxattr("file", "user.colour", NULL, 0), EACCES);
	ROOT_ONLY(setxattr("file", "user.colour", "x", 1, 0), EACCES);
	ROOT_ONLY(removexattr("file", "user.colour"), EACCES);
}
