/* libgit2 finds the hunks. The headers are written here, since it knows only regular buffers. */
#include "review/patch.h"

#include <ctype.h>
#include <string.h>

#include "review/checkout.h"
#include "review/git_format.h"
#include "review/risk.h"

enum {
	LARGEST_SHOWN = 256 << 20,
	SMALL_FILE = 64 << 10,
};

struct version {
	const char *label;
	mode_t mode; /* as Git has it; 0 for none, and for what Git does not know */
	char *bytes;
	size_t size;
	const char *unshown; /* why there are no bytes */
};

static void version_free(struct version *version)
{
	free(version->bytes);
}

#define scoped_version __attribute__((cleanup(version_free))) struct version

mode_t git_mode(mode_t mode)
{
	if (S_ISREG(mode))
		return S_IFREG | (mode & S_IXUSR ? 0755 : 0644);
	return S_ISLNK(mode) ? S_IFLNK : 0;
}

static int load(struct review *review, const struct merged_file *file, const char *label,
		struct version *out)
{
	*out = (struct version){.label = label, .mode = git_mode(file->mode)};
	if (!out->mode)
		return 0;

	ssize_t size = file->withheld
			       ? -EACCES
			       : merged_read(&review->merged, file, LARGEST_SHOWN, &out->bytes);

	if (size >= 0)
		out->size = (size_t)size;
	else if (size == -EACCES)
		out->unshown = "is not readable";
	else if (size == -EFBIG)
		out->unshown = "is larger than 256 MiB";
	else if (merged_is_lost(file))
		out->unshown = "has lost its content";
	else if (is_missing(size))
		out->unshown = "has just been removed";
	else
		return review_fail(review, (int)size, "read", label);
	return 0;
}

/* A file that was only moved need not be read, however large it is. */
static int load_both(struct review *review, const struct delta *delta, struct version *before,
		     struct version *after)
{
	const struct delta *source = delta_source(delta);
	/* The operator may want to make a change to a stand-in by hand. */
	const struct merged_file stand_in =
		withheld_base_copy(&review->merged, source->has_stand_in ? source->baseline : NULL);
	const struct merged_file *base = stand_in.mode ? &stand_in : &source->base;

	if (delta->guest.host &&
	    text_equal(delta->guest.host, review->since ? base->host ?: "" : source->path)) {
		*before = (struct version){.label = source->label, .mode = git_mode(base->mode)};
		*after = (struct version){.label = delta->label,
					  .mode = git_mode(delta->guest.mode)};
		return 0;
	}

	int err = load(review, base, source->label, before);

	return err < 0 ? err : load(review, &delta->guest, delta->label, after);
}

static int compare(struct review *review, const struct version *before, const struct version *after,
		   uint32_t flags, git_patch **out)
{
	git_diff_options options;

	git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
	options.flags = flags | GIT_DIFF_INDENT_HEURISTIC;
	git_library_start();
	if (git_patch_from_buffers(out, before->bytes, before->size, "x", after->bytes, after->size,
				   "x", &options) < 0)
		return review_fail(review, -ENOMEM, "compare", after->label);
	return 0;
}

static bool is_binary(const git_patch *patch)
{
	return git_patch_get_delta(patch)->flags & GIT_DIFF_FLAG_BINARY;
}

static bool same_bytes(const struct version *before, const struct version *after)
{
	return before->size == after->size &&
	       (before->size == 0 || memcmp(before->bytes, after->bytes, before->size) == 0);
}

/* `git apply` checks a binary file against its id, by the hash of the repository that it runs in.
 */
static struct id_text name_blob(struct review *review, const struct version *version, bool in_full)
{
	struct full_id id = {0};

	if (!review->id_size)
		review->id_size = git_format_id_size_around(review->sandbox->info.target);
	if (version->mode)
		id = full_id_of_object(review->id_size, "blob", version->bytes, version->size);

	struct id_text name = full_id_text(review->id_size, &id);

	if (!in_full)
		name.text[strlen("0123456")] = '\0';
	return name;
}

static void print_header(struct output *output, const struct version *before,
			 const struct version *after)
{
	scoped_free char *left = quote_path("a/", before->label);
	scoped_free char *right = quote_path("b/", after->label);
	scoped_free char *from = quote_path("", before->label);
	scoped_free char *to = quote_path("", after->label);

	output_print(output, TINT_HEADER, "diff --git %s %s", left, right);
	if (!before->mode) {
		output_print(output, TINT_HEADER, "new file mode %06o", after->mode);
	} else if (!after->mode) {
		output_print(output, TINT_HEADER, "deleted file mode %06o", before->mode);
	} else if (before->mode != after->mode) {
		output_print(output, TINT_HEADER, "old mode %06o", before->mode);
		output_print(output, TINT_HEADER, "new mode %06o", after->mode);
	}
	if (text_equal(from, to))
		return;
	if (same_bytes(before, after))
		output_print(output, TINT_HEADER, "similarity index 100%%");
	output_print(output, TINT_HEADER, "rename from %s", from);
	output_print(output, TINT_HEADER, "rename to %s", to);
}

static void print_index(struct review *review, struct output *output, const struct version *before,
			const struct version *after, bool in_full)
{
	scoped_free char *mode =
		before->mode == after->mode ? text_format(" %06o", after->mode) : text_copy("");

	output_print(output, TINT_HEADER, "index %s..%s%s", name_blob(review, before, in_full).text,
		     name_blob(review, after, in_full).text, mode);
}

/* A tab tells where a name with a space in it ends. */
static void print_name(struct output *output, const char *mark, const char *prefix,
		       const struct version *version)
{
	scoped_free char *name =
		version->mode ? quote_path(prefix, version->label) : text_copy("/dev/null");

	output_print(output, TINT_HEADER, "%s %s%s", mark, name,
		     strchr(name, ' ') && name[0] != '"' ? "\t" : "");
}

static enum tint tint_of(char first)
{
	if (first == '@')
		return TINT_HUNK;
	return first == '+' ? TINT_ADDED : first == '-' ? TINT_REMOVED : TINT_NONE;
}

static void print_body(struct output *output, const git_buf *text, const char *start)
{
	const char *end = text->ptr + text->size;
	const char *line = memmem(text->ptr, text->size, start, strlen(start));

	for (line = line ? line + 1 : end; line < end;) {
		const char *newline = memchr(line, '\n', (size_t)(end - line));
		size_t size = (size_t)((newline ? newline : end) - line);

		output_line(output, tint_of(*line), line, size);
		line += size + 1;
	}
}

/* One NUL makes a file binary to Git, and a shell or a compiler may take it all the same. */
static bool is_text_in_disguise(const struct version *version)
{
	size_t nuls = 0;
	size_t controls = 0;

	for (size_t i = 0; i < version->size; i++) {
		unsigned char byte = (unsigned char)version->bytes[i];

		nuls += byte == 0;
		controls += byte != 0 && byte < ' ' && !isspace(byte);
	}
	if (version->size < strlen("#!") || !memchr(version->bytes, '\n', version->size))
		return false;
	/* A tenth of compressed data is control characters. Half of UTF-16 is NULs. */
	return version->size <= SMALL_FILE
		       ? controls <= (version->size - nuls) / 32 ||
				 memcmp(version->bytes, "#!", 2) == 0
		       : controls <= version->size / 1024 && nuls <= version->size / 2;
}

static int print_as_text(struct review *review, const struct output *output,
			 const struct version *before, const struct version *after)
{
	struct output reading = {output->stream, output->colours, .escapes = true,
				 .commented = true};
	git_patch *patch = NULL;
	git_buf text = {0};
	int err = compare(review, before, after, GIT_DIFF_FORCE_TEXT, &patch);

	if (err == 0 && git_patch_to_buf(&text, patch) < 0)
		err = review_fail(review, -ENOMEM, "compare", after->label);
	if (err == 0) {
		output_print(&reading, TINT_NOTE, "It is mostly text, which changes like this:");
		print_body(&reading, &text, "\n@@ ");
	}
	git_buf_dispose(&text);
	git_patch_free(patch);
	return err;
}

static int print_content(struct review *review, struct output *output, const struct version *before,
			 const struct version *after, bool all_text)
{
	bool encodes = !output->escapes && !output->commented;
	uint32_t flags = all_text ? GIT_DIFF_FORCE_TEXT : encodes ? GIT_DIFF_SHOW_BINARY : 0;
	git_patch *patch = NULL;
	git_buf text = {0};
	int err = compare(review, before, after, flags, &patch);

	if (err == 0 && git_patch_to_buf(&text, patch) < 0)
		err = review_fail(review, -ENOMEM, "compare", after->label);
	if (err == 0)
		print_index(review, output, before, after, is_binary(patch));
	if (err == 0 && !is_binary(patch)) {
		print_name(output, "---", "a/", before);
		print_name(output, "+++", "b/", after);
		print_body(output, &text, "\n@@ ");
	} else if (err == 0 && encodes) {
		print_body(output, &text, "\nGIT binary patch\n");
	} else if (err == 0) {
		output_print(output, TINT_NOTE, "Binary file, %zu -> %zu bytes; --text shows it",
			     before->size, after->size);
	}
	if (err == 0 && is_binary(patch) && is_text_in_disguise(after))
		err = print_as_text(review, output, before, after);
	git_buf_dispose(&text);
	git_patch_free(patch);
	return err;
}

static int print_pair(struct review *review, struct output *output, const struct version *before,
		      const struct version *after, bool all_text)
{
	if (before->mode == after->mode && same_bytes(before, after) &&
	    (!before->mode || text_equal(before->label, after->label)))
		return 0;
	print_header(output, before, after);
	if (!same_bytes(before, after))
		return print_content(review, output, before, after, all_text);
	if (!before->mode || !after->mode)
		print_index(review, output, before, after, false);
	return 0;
}

static mode_t usual_mode(mode_t mode)
{
	mode_t mask = umask(0);

	umask(mask);
	return (S_ISDIR(mode) || (mode & S_IXUSR) ? ACCESSPERMS : DEFFILEMODE) & ~mask;
}

/* Git knows two modes for a file, and nothing of directories. */
static void print_mode_note(struct output *output, const char *name, mode_t before, mode_t after)
{
	mode_t old_bits = carried_mode(before) & ALLPERMS;
	mode_t new_bits = carried_mode(after) & ALLPERMS;
	bool is_new = (before ^ after) & S_IFMT;

	if (!after || S_ISLNK(after))
		return;
	if (is_new && new_bits != usual_mode(after))
		output_print(output, TINT_NOTE, "# %s gets mode %04o", name, new_bits);
	else if (!is_new && old_bits != new_bits &&
		 (S_ISDIR(after) || old_bits != usual_mode(before) ||
		  new_bits != usual_mode(after)))
		output_print(output, TINT_NOTE, "# %s goes from mode %04o to %04o", name, old_bits,
			     new_bits);
}

static void print_notes(struct output *output, const struct delta *delta)
{
	const struct delta *source = delta_source(delta);
	scoped_free char *name = quote_path("", delta->label);
	scoped_free char *old_name = quote_path("", source->label);
	mode_t before = source->base.mode;
	mode_t after = delta->guest.mode;
	const char *kind = is_special(before ? before : after) ? "special file" : "directory";

	if (source != delta && !git_mode(after))
		output_print(output, TINT_NOTE, "# %s %s is renamed to %s", kind, old_name, name);
	else if (before && !git_mode(before) && ((before ^ after) & S_IFMT) &&
		 !delta_is_implied(delta))
		output_print(output, TINT_NOTE, "# %s %s is removed", kind, name);
	else if (after && !git_mode(after) && ((before ^ after) & S_IFMT) &&
		 !delta_is_implied(delta))
		output_print(output, TINT_NOTE, "# %s %s is made",
			     S_ISDIR(after) ? "directory" : "special file", name);
	if (S_ISREG(after) && delta->guest.node && delta->guest.node->names > 1)
		output_print(output, TINT_NOTE,
			     "# %s is a hard link: it shares its content with another name", name);
	print_mode_note(output, name, before, after);
}

static void print_unshown(struct output *output, const struct version *version, const char *whose)
{
	scoped_free char *name = quote_path("", version->label);

	if (version->unshown)
		output_print(output, TINT_NOTE, "# the %s %s %s, and is not shown", whose, name,
			     version->unshown);
}

/* Git refuses a whole patch that touches a `.git`. */
static bool git_would_refuse(const struct delta *delta)
{
	return delta->role || delta->risk == risk_in_git;
}

static int print_versions(struct review *review, struct output *output,
			  const struct version *before, const struct version *after, bool all_text)
{
	const struct version none = {.label = after->label};

	if (!before->mode || !after->mode || !((before->mode ^ after->mode) & S_IFMT))
		return print_pair(review, output, before, after, all_text);

	int err = print_pair(review, output, before, &none, all_text);

	return err < 0 ? err : print_pair(review, output, &none, after, all_text);
}

int patch_print(struct review *review, const struct delta *delta, bool all_text,
		struct output *output)
{
	scoped_version before = {0};
	scoped_version after = {0};
	int err = delta_is_implied(delta) ? 0 : load_both(review, delta, &before, &after);

	print_notes(output, delta);
	if (err < 0 || (!before.mode && !after.mode))
		return err;
	print_unshown(output, &before, review->since ? "checkpoint's" : "host's");
	print_unshown(output, &after, "sandbox's");
	output->commented = git_would_refuse(delta) || git_would_refuse(delta_source(delta)) ||
			    before.unshown || after.unshown;
	err = print_versions(review, output, &before, &after, all_text);
	output->commented = false;
	return err;
}

static int count_lines(struct review *review, const struct version *before,
		       const struct version *after, bool all_text, struct line_counts *out)
{
	git_patch *patch = NULL;

	*out = (struct line_counts){0};
	if (before->unshown || after->unshown)
		return 0;

	int err = compare(review, before, after, all_text ? GIT_DIFF_FORCE_TEXT : 0, &patch);

	if (err == 0 && !is_binary(patch))
		out->is_text = git_patch_line_stats(NULL, &out->added, &out->removed, patch) == 0;
	git_patch_free(patch);
	return err;
}

int patch_count(struct review *review, const struct delta *delta, bool all_text,
		struct line_counts *out)
{
	scoped_version before = {0};
	scoped_version after = {0};
	int err = load_both(review, delta, &before, &after);

	return err < 0 ? err : count_lines(review, &before, &after, all_text, out);
}

/* The result borrows the bytes. */
static struct version borrow(const struct git_change *change, const struct git_version *version)
{
	return (struct version){change->label, version->mode, version->bytes,
				version->bytes ? version->size : 0, version->unshown};
}

int patch_print_git(struct review *review, const struct git_change *change, bool all_text,
		    struct output *output)
{
	const struct version before = borrow(change, &change->before);
	const struct version after = borrow(change, &change->after);

	print_unshown(output, &before, "earlier");
	print_unshown(output, &after, "later");
	output->commented = true;

	int err = print_versions(review, output, &before, &after, all_text);

	output->commented = false;
	return err;
}

int patch_count_git(struct review *review, const struct git_change *change, bool all_text,
		    struct line_counts *out)
{
	const struct version before = borrow(change, &change->before);
	const struct version after = borrow(change, &change->after);

	return count_lines(review, &before, &after, all_text, out);
}
