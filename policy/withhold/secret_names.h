/* What a file's name and place say about its being secret. */
#pragma once

#include <stdbool.h>

/* From the mildest to the strictest. */
enum secret_kind {
	SECRET_NONE,
	SECRET_IF_KEY,		/* if it holds a private key, or a credential of a known form */
	SECRET_REFLOG,		/* it may quote a URL with a login in it */
	SECRET_CONDA_RECORD,	/* the same, and the URL may lie far into it */
	SECRET_IN_PART,		/* settings, with perhaps a credential among them */
	SECRET_GIT_CONFIG,	/* the same, and it can include others */
	SECRET_UNLESS_PACKAGED, /* by its name, but public packages use that name too */
	SECRET_DOTENV_UNLESS_PACKAGED,
	SECRET_DOTENV, /* always, but it holds variables, so --dotenv can stand in for it */
	SECRET_ALWAYS,
};

/* Every name that secret_kind_of() may find secret matches one of these. */
char *const *secret_name_patterns(void);

enum secret_kind secret_kind_of(const char *path);

static inline bool secret_is_dotenv(enum secret_kind kind)
{
	return kind == SECRET_DOTENV || kind == SECRET_DOTENV_UNLESS_PACKAGED;
}

bool secret_is_reflog(const char *path);

/* Whether `path` lies in a public package, whose test keys its tools may need. */
bool secret_is_packaged(const char *path, enum secret_kind kind, bool in_project);

/* Whether no link can make a secret of the file, because Git or a package manager keeps it. */
bool secret_is_ruled_out(const char *path);

/* Whether it has the name that an apply gives to the files that it replaces. */
bool secret_is_held(const char *path);
