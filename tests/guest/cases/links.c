/* Hard and symbolic links. */
#include "tests/guest/guest.h"

static void make_twins(void)
{
	make_tree();
	OK(link("file", "dir/twin"));
}

FILE_CASE(new_name_is_the_same_file)
{
	OK(link("file", "dir/twin"));
	EQUAL(status("dir/twin").st_ino, status("file").st_ino);
	EQUAL(status("file").st_nlink, 2);
	put("dir/twin", "changed");
	OK(chmod("file", 0600));
	SAME_TEXT(content("file"), "changed");
	EQUAL(permissions("dir/twin"), 0600);
	OK(unlink("file"));
	EQUAL(status("dir/twin").st_nlink, 1);
	SAME_TEXT(content("dir/twin"), "changed");
}

CASE_WITH(existing_names_stay_one_file, make_twins)
{
	put("file", "changed");
	SAME_TEXT(content("dir/twin"), "changed");
	EQUAL(status("dir/twin").st_ino, status("file").st_ino);
	EQUAL(status("file").st_nlink, 2);
}

CASE_WITH(existing_name_outlives_its_twin, make_twins)
{
	put("file", "changed");
	OK(unlink("file"));
	SAME_TEXT(content("dir/twin"), "changed");
	EQUAL(status("dir/twin").st_nlink, 1);
}

FILE_CASE(link_follows_only_when_asked)
{
	OK(link("link", "to-link"));
	OK(link("fifo", "to-fifo"));
	OK(linkat(AT_FDCWD, "link", AT_FDCWD, "to-file", AT_SYMLINK_FOLLOW));
	EQUAL(status("to-link").st_ino, status("link").st_ino);
	EQUAL(status("to-fifo").st_ino, status("fifo").st_ino);
	EQUAL(status("to-file").st_ino, status("file").st_ino);
}

FILE_CASE(link_errors)
{
	FAILS(link("file", "other"), EEXIST);
	FAILS(link("file", "dangling"), EEXIST);
	FAILS(link("missing", "new"), ENOENT);
	FAILS(link("file", "new/"), ENOENT);
	FAILS(link("dir", "new"), EPERM);
	FAILS(link("/proc/self/status", "new"), EXDEV);
	FAILS(linkat(AT_FDCWD, "file", AT_FDCWD, "new", 1), EINVAL);
	FAILS(linkat(AT_FDCWD, fd_path(OK(memfd_create("m", 0))), AT_FDCWD, "new",
		     AT_SYMLINK_FOLLOW),
	      EXDEV);
}

FILE_CASE(symlink_keeps_its_text)
{
	OK(symlinkat("..//a/./b/", OK(open("dir", O_RDONLY)), "new"));
	SAME_TEXT(link_text("dir/new"), "..//a/./b/");
	EQUAL(status("dir/new").st_size, 10);
	OK(symlink(repeated("x", 1000), "long"));
	SAME_TEXT(link_text("long"), repeated("x", 1000));
}

FILE_CASE(symlink_errors)
{
	FAILS(symlink("x", "dangling"), EEXIST);
	FAILS(symlink("x", "dir"), EEXIST);
	FAILS(symlink("", "new"), ENOENT);
	FAILS(symlink("x", "new/"), ENOENT);
	FAILS(symlink(repeated("x", PATH_MAX), "new"), ENAMETOOLONG);
}

FILE_CASE(readlink_cuts_and_does_not_terminate)
{
	char buffer[] = "########";

	EQUAL(readlink("dangling", buffer, 3), 3);
	SAME_TEXT(buffer, "mis#####");
	EQUAL(readlink("link", buffer, 8), 4);
	SAME_TEXT(buffer, "file####");
}

FILE_CASE(readlink_errors)
{
	char buffer[8];

	SAME_TEXT(link_text("file"), "<EINVAL>");
	SAME_TEXT(link_text("dirlink/"), "<EINVAL>");
	SAME_TEXT(link_text("missing"), "<ENOENT>");
	SAME_TEXT(link_text(""), "<ENOENT>");
	FAILS(raw_readlink("link", buffer, 0), EINVAL);
	FAILS(raw_readlink("link", buffer, -1), EINVAL);
}
