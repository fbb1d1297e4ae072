/*
 * Exporting installed packages. They are full of names that would be risky in a project, such as
 * their authors' CI and editor settings, but nothing looks for those inside a package. Whoever
 * names such a directory has asked for code that will be run, and needs it whole.
 *
 * A `label` is the end of the absolute `path`: the part that lies in the export's destination.
 */
#pragma once

#include <stdbool.h>

/* Whether an export's pattern spells out a directory of packages, such as node_modules. */
bool dependencies_are_named(const char *pattern);

/* As risk_of_path(), but inside a package only `.git` counts. */
const char *dependencies_risk(const char *top, const char *path, const char *label, bool is_link);

/* Whether a link that says `text` is how a virtual environment finds its Python. */
bool dependencies_is_interpreter_link(const char *label, const char *text);
