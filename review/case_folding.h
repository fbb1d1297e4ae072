/*
 * Where a file system ignores case or normalises Unicode, the host answers to several spellings of
 * a name, while the layer keeps them apart. After `mv readme README`, the host seems to have both,
 * and the change would be only the removal of one. So just one of the changed spellings is compared
 * with the host's file, and the others count as new names.
 */
#pragma once

#include "review/merged.h"

/*
 * `names` are those to be compared in the host's directory `path`, which is `directory` to the
 * guest. Returns NULL if none shares a file with another. Otherwise it returns, for each, NULL or
 * the name among `names` that stands for the host's file in its place. The caller frees the array.
 */
const char **case_folding_find_namesakes(struct merged_tree *merged, const char *path,
					 const struct merged_file *directory,
					 const struct text_list *names);
