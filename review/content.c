#include "review/content.h"
#include "base/same_bytes.h"

#include <limits.h>

bool content_extends(struct merged_tree *merged, const struct merged_file *whole,
		     const struct merged_file *start)
{
	scoped_fd left = HOST_FD_NONE;
	scoped_fd right = HOST_FD_NONE;

	return whole->size >= start->size && merged_open(merged, whole, &left) == 0 &&
	       merged_open(merged, start, &right) == 0 &&
	       files_have_same_bytes(left, right, start->size);
}

static bool same_link(struct merged_tree *merged, const struct merged_file *left,
		      const struct merged_file *right)
{
	scoped_free char *left_text = NULL;
	scoped_free char *right_text = NULL;

	return merged_read(merged, left, PATH_MAX, &left_text) >= 0 &&
	       merged_read(merged, right, PATH_MAX, &right_text) >= 0 &&
	       text_equal(left_text, right_text);
}

bool content_equal(struct merged_tree *merged, const struct merged_file *left,
		   const struct merged_file *right)
{
	if ((left->mode ^ right->mode) & S_IFMT)
		return false;
	if (left->host && right->host && text_equal(left->host, right->host))
		return true;
	if (S_ISLNK(left->mode))
		return same_link(merged, left, right);
	return left->size == right->size && content_extends(merged, left, right);
}
