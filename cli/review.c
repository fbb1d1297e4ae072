#include "cli/review.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/scoped.h"
#include "cli/helper.h"

enum {
	STATUS_SOME_LEFT_OUT = 1
};

json_t *review_summary(const struct sandbox *sandbox)
{
	scoped_free char *output = NULL;

	if (helper_run((char *[]){"review", "summary", sandbox->path, NULL}, &output) != 0)
		return NULL;
	return json_loads(output, 0, NULL);
}

json_int_t summary_count(const json_t *summary, const char *kind)
{
	return json_integer_value(json_object_get(summary, kind));
}

char *summary_describe(const json_t *summary)
{
	static const struct {
		const char *kind;
		const char *words;
	} counts[] = {
		{"added", "added"},	{"modified", "modified"}, {"deleted", "deleted"},
		{"renamed", "renamed"}, {"git", "in .git"},	  {"ignored", "ignored"},
		{"risky", "risky"},
	};
	char *text = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(counts); i++) {
		json_int_t count = summary_count(summary, counts[i].kind);

		if (count > 0)
			text_replace(&text, text_format("%s%s%lld %s", text ? text : "",
							text ? ", " : "", count, counts[i].words));
	}
	return text ? text : text_copy("none");
}

bool review_was_interrupted(const struct sandbox *sandbox)
{
	return faccessat(sandbox->directory.raw, "apply", F_OK, 0) == 0;
}

int review_recover(struct sandbox *sandbox)
{
	if (!review_was_interrupted(sandbox))
		return 0;
	if (helper_run((char *[]){"review", "recover", sandbox->path, NULL}, NULL) != 0)
		return -ECANCELED;
	return sandbox_lock(sandbox, false);
}

int review_export(const struct sandbox *sandbox, const char *request)
{
	scoped_free char *glob = text_copy(request);
	char *directory = strrchr(glob, ':');

	*directory++ = '\0';

	int status = helper_run(
		(char *[]){"review", "export-from", sandbox->path, glob, directory, NULL}, NULL);

	return status == 0 || status == STATUS_SOME_LEFT_OUT ? 0 : -ECANCELED;
}
