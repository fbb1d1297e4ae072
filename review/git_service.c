#include "review/git_service.h"

#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/scoped.h"
#include "base/seqpacket.h"
#include "protocol/git.h"
#include "protocol/git_request.h"
#include "review/author.h"
#include "review/checkout.h"
#include "review/git_scan.h"
#include "review/index_file.h"

/* Outside the project, guests might be unable to read the repository, as with etckeeper's. */
static bool counts_for(const struct checkout *checkout, const struct withhold_subject *subject)
{
	struct stat status;

	return !subject->tree ||
	       (path_within(checkout->git_dir, subject->tree) &&
		stat(checkout->git_dir, &status) == 0 && (status.st_mode & S_IXOTH));
}

static struct checkout *checkout_around(const char *directory)
{
	scoped_free char *top = checkout_find_top(directory);

	git_library_start();
	return top ? checkout_open(top) : NULL;
}

/* The caller frees it. May be NULL. */
static char *head_of(const struct checkout *checkout, struct git_format format)
{
	const struct merged_file common = git_dir_on_host(checkout->common_dir);
	scoped_free char *name =
		text_equal(checkout->git_dir, checkout->common_dir)
			? text_copy("HEAD")
			: text_format("worktrees/%s/HEAD", basename(checkout->git_dir));
	scoped_refs refs = {0};

	if (refs_open(NULL, &common, format, &refs) < 0)
		return NULL;

	scoped_free char *value = refs_value(&refs, name);

	return refs_resolve(&refs, value);
}

static bool find_in_head(const struct checkout *checkout, struct objects *objects, const char *path,
			 git_oid *out)
{
	scoped_free char *head = head_of(checkout, objects->format);
	git_tree *tree = objects_tree_of(objects, head);
	const struct git_version version = version_in_tree(tree, path);

	git_tree_free(tree);
	*out = version.id;
	return S_ISREG(version.mode);
}

static bool find_in_index(const struct checkout *checkout, struct objects *objects,
			  const char *path, git_oid *out)
{
	scoped_index_file index = {0};
	const struct index_entry *entry =
		index_file_read_hosts(checkout->git_dir, objects->format.id_size, &index) == 0
			? index_file_find(&index, path)
			: NULL;

	if (!entry || !S_ISREG(entry->plain.mode) || GIT_INDEX_ENTRY_STAGE(&entry->plain) != 0)
		return false;
	*out = short_ids_shorten(objects->ids, &entry->id);
	return true;
}

/* A file that is only staged so far is in the repository too, and Git fails if it cannot read it.
 */
static bool read_tracked(const struct checkout *checkout, const char *path, struct wire_writer *out)
{
	scoped_objects objects = {0};
	git_blob *blob = NULL;
	git_oid id;
	const bool is_found = objects_open_hosts(checkout->common_dir, &objects) &&
			      (find_in_head(checkout, &objects, path, &id) ||
			       find_in_index(checkout, &objects, path, &id)) &&
			      git_blob_lookup(&blob, objects.graph, &id) == 0 &&
			      git_blob_rawsize(blob) <= GIT_LARGEST_ANSWER;

	if (is_found)
		wire_put_raw(out, git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob));
	git_blob_free(blob);
	return is_found && !out->failed;
}

bool git_read_committed(void *unused, const struct withhold_subject *subject,
			struct wire_writer *out)
{
	scoped_free char *directory = path_parent(subject->path);
	struct checkout *checkout = checkout_around(directory);
	const bool is_found =
		checkout && counts_for(checkout, subject) &&
		read_tracked(checkout, path_relative(subject->path, checkout->top), out);

	(void)unused;
	checkout_close(checkout);
	return is_found;
}

static bool find_excludes_file(const char *target, bool or_repositorys, struct wire_writer *out)
{
	struct checkout *checkout = or_repositorys ? checkout_around(target) : NULL;
	git_config *config = checkout ? checkout_config(checkout) : author_open_config(target);
	git_buf path = {0};
	const bool is_set = config && git_config_get_path(&path, config, "core.excludesfile") == 0;

	if (is_set)
		wire_put_raw(out, path.ptr, path.size);
	git_buf_dispose(&path);
	git_config_free(config);
	checkout_close(checkout);
	return is_set && !out->failed;
}

static bool answer(struct wire_reader *question, struct wire_writer *out)
{
	const struct git_request request = git_request_decode(question);
	const struct withhold_subject subject = {.path = request.path,
						 .tree = *request.tree ? request.tree : NULL};

	if (question->failed)
		return false;
	if (request.kind != GIT_COMMITTED)
		return find_excludes_file(request.path, request.kind == GIT_EXCLUDES_FILE, out);
	return git_read_committed(NULL, &subject, out);
}

int git_serve(void)
{
	const struct host_fd channel = {STDOUT_FILENO};
	uint8_t bytes[GIT_LARGEST_QUESTION];

	setsid(); /* Ctrl-C is for the guest */
	for (;;) {
		scoped_passed_fds unwanted = {0};
		scoped_passed_fds file = {0};
		scoped_writer content = {0};
		const ssize_t size = seqpacket_receive(channel, bytes, sizeof(bytes), &unwanted, 0);

		if (size <= 0)
			return 0;
		if (answer(&(struct wire_reader){bytes, (size_t)size, false}, &content) &&
		    host_fd_sealed("cordon-git", 0, content.data, content.size, &file.items[0]) ==
			    0)
			file.count = 1;
		if (seqpacket_send(channel, "", 1, &file, 0) < 0)
			return 0;
	}
}
