#include "cli/helper.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/say.h"
#include "cli/status.h"
#include "policy/route.h"

/* From this program's directory: as built, and as installed. PATH is never searched. */
static const char *const places[] = {"libexec", "../libexec/cordon"};

static char *find_helper(const char *directory, const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
		scoped_free char *path = text_format("%s/%s/cordon-%s", directory, places[i], name);

		if (access(path, F_OK) == 0)
			return move_pointer(&path);
	}
	return NULL;
}

int helper_execute(char **argv)
{
	scoped_free char *self = realpath("/proc/self/exe", NULL);

	if (!self) {
		say("cannot find this program through /proc/self/exe: %s; it needs /proc mounted "
		    "and a directory that you may enter",
		    strerror(errno));
		return STATUS_FAILED;
	}

	scoped_free char *directory = path_parent(self);
	scoped_free char *helper = find_helper(directory, argv[0]);
	scoped_list words = {0};

	if (!helper) {
		say("cannot find cordon-%s in %s/%s or %s/%s; build or install cordon again",
		    argv[0], directory, places[0], directory, places[1]);
		return STATUS_FAILED;
	}
	text_list_add(&words, text_copy(helper));
	text_list_add(&words, text_copy(self));
	while (*++argv)
		text_list_add(&words, text_copy(*argv));
	execv(helper, words.items);
	say("cannot execute '%s': %s; build or install cordon again", helper, strerror(errno));
	return STATUS_FAILED;
}
