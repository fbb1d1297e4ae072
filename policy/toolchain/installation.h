/* The files that were installed together with a program, told by the shape of its surroundings. */
#pragma once

#include "policy/toolchain/search.h"

/* Not the top of a prefix, `etc` or `conf`, which hold npmrc, pip.conf and their like. */
#define PREFIX "{bin,include,lib,lib64,libexec,share,pyvenv.cfg}"
#define JDK "{bin,conf,include,jmods,jre,lib,release}"
#define JAVA_TOOL "{bin,boot,lib,conf/logging}"
#define GO_ROOT "{VERSION,api,bin,go.env,lib,misc,pkg,src}"
/* Of a version manager with a directory `shims`: mise, asdf, pyenv, rbenv and their relatives. */
#define SHIM_ROOT                                                                               \
	"{bin,lib,libexec,plugins,*env.d,shims,version,version.txt,defaults,installs,versions/" \
	"*/" PREFIX "}"

/*
 * Adds those that the route passes through or ends in. A working copy that a program is linked into
 * holds more than the program, so its libraries count only if the program `is_named`.
 */
void installation_add(struct toolchain_search *search, const struct resolution *route,
		      bool is_named);

/* Adds the installation that this directory of programs is part of, if it has a known shape. */
bool installation_add_around(struct toolchain_search *search, const char *directory);
bool installation_is_around(struct toolchain_search *search, const char *directory);

/* Whether `path` lies in a Node.js package. */
bool installation_is_package(const char *path);
