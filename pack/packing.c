/*
 * A layer leans on its host: a metacopy reads the host's file, and a base may be known only by that
 * file's identity. Both get what they need from the host first, under the rules that withhold
 * files.
 */
#include "pack/packing.h"

#include <fcntl.h>
#include <string.h>

#include "base/directory.h"
#include "layer/restore.h"
#include "layer/save.h"
#include "pack/archive_writer.h"
#include "pack/portable.h"
#include "review/base.h"
#include "review/metacopies.h"

#define JOURNAL_DIRECTORY "tmp.pack"

struct member {
	uint64_t number; /* in the pack */
	uint64_t source; /* in the sandbox's layer */
};

/* Content that the layer has a number for, but no backing file. */
struct borrowed {
	char *path; /* of the host's file */
	char *link; /* or the text of the host's link */
};

struct packing {
	struct review review;
	struct id_map borrowed; /* by number */
	VECTOR(struct member) members;
};

static int refuse(struct packing *packing, const char *fault, const char *remedy)
{
	return problem_set(packing->review.problem, -EXDEV,
			   "sandbox %s cannot be packed: it %s; %s",
			   packing->review.sandbox->info.origin, fault, remedy);
}

/* Takes ownership of its strings, and returns its number. */
static uint64_t borrow(struct packing *packing, struct borrowed content)
{
	struct borrowed *kept = must_have(malloc(sizeof(*kept)));
	const uint64_t number = ++packing->review.merged.layer->last_id;

	*kept = content;
	if (id_map_put(&packing->borrowed, (struct file_id){.inode = number}, kept) < 0)
		must_have(NULL);
	return number;
}

/* Outside the project, a view may have withheld whatever not every user can read. */
static bool may_take(struct review *review, const struct merged_file *content)
{
	scoped_fd file = HOST_FD_NONE;

	return !content->withheld && merged_open(&review->merged, content, &file) == 0 &&
	       (review_covers(review, content->host) ||
		(walker_mode(&review->merged.walker, content->host) & S_IROTH));
}

static int fill_metacopy(struct packing *packing, const struct metacopy *metacopy)
{
	const struct merged_file *content = &metacopy->content;
	struct node_state *state = &metacopy->node->state;

	if (!content->mode) {
		scoped_free char *fault =
			text_format("has moved or linked the host's '%s', which is gone",
				    metacopy->origin ?: "file");

		return refuse(packing, fault, "drop that change with 'cordon revert'");
	}
	state->is_metacopy = false;
	state->attr.mode = content->mode;
	state->attr.mtime = content->mtime;
	if (may_take(&packing->review, content))
		state->backing =
			borrow(packing, (struct borrowed){.path = text_copy(content->host)});
	return 0;
}

/* A backing file's times are the true ones. In a pack, its record has them. */
static int complete_files(struct packing *packing)
{
	struct review *review = &packing->review;
	struct layer *layer = review->merged.layer;
	scoped_metacopies metacopies = {0};

	for_each_layer_node(node, layer) {
		struct statx status;

		if (!node->state.backing ||
		    scratch_stat(layer->scratch, scratch_content(node->state.backing), &status) < 0)
			continue;
		node->state.attr.size = status.stx_size;
		node->state.attr.atime = time_of(status.stx_atime);
		node->state.attr.mtime = time_of(status.stx_mtime);
	}

	int err = metacopies_list(review, &metacopies);

	for (size_t i = 0; i < metacopies.count && err == 0; i++)
		err = fill_metacopy(packing, &metacopies.items[i]);
	return err;
}

static void take_base_from_host(struct packing *packing, const char *path,
				struct baseline *baseline)
{
	struct merged_tree *merged = &packing->review.merged;
	scoped_fd file = HOST_FD_NONE;
	struct statx status;
	char *link = NULL;

	if (walker_stat(&merged->walker, path, &status) < 0)
		return;

	const struct baseline now = baseline_of(&status);

	if (!baseline_holds(baseline, &now))
		return;
	if (S_ISLNK(now.mode) && walker_read_link(&merged->walker, path, &link) == 0)
		baseline->content = borrow(packing, (struct borrowed){.link = link});
	else if (S_ISREG(now.mode) && !withheld_covers(merged, path, &status))
		baseline->has_digest = walker_open_file(&merged->walker, path, &file) == 0 &&
				       sha256_of_file(file, UINT64_MAX, &baseline->digest) == 0;
}

static void complete_base(struct packing *packing, const struct layer_entry *entry)
{
	struct review *review = &packing->review;
	struct baseline *baseline = entry->baseline;
	struct merged_file kept;

	merged_base(&review->merged, baseline, &kept);
	baseline->content = kept.backing ?: withheld_base_copy(&review->merged, baseline).backing;
	if (baseline->content || baseline->has_digest || baseline->withheld ||
	    S_ISDIR(baseline->mode))
		return;

	scoped_free char *path = layer_host_path(entry);

	if (path && review_covers(review, path))
		take_base_from_host(packing, path, baseline);
}

static void complete_bases(struct packing *packing)
{
	for_each_layer_node(directory, packing->review.merged.layer) {
		for_each_layer_entry(entry, directory) {
			if (entry->baseline)
				complete_base(packing, entry);
		}
	}
}

/* The home moves only if it is the operator's own, and not /root or an image's. */
static int find_places(const struct info *info, struct pack_places *out)
{
	scoped_account account = {0};

	account_find(&account);

	const bool is_own =
		account.home && info->guest_home && text_equal(account.home, info->guest_home);

	return pack_places_set(out, is_own ? account.home : NULL, info->repository, info->git_dir,
			       info->target);
}

static int make_portable(struct packing *packing)
{
	struct layer *layer = packing->review.merged.layer;
	scoped_places places = {0};

	if (find_places(&packing->review.sandbox->info, &places) < 0)
		return refuse(packing, "has the root directory for its target",
			      "prepare one with another");

	scoped_free char *fault = portable_make(layer, &places);

	if (fault)
		return refuse(packing, fault, "put a copy in its place, or remove it");
	if (pack_places_detach(layer, &places) < 0)
		return refuse(packing,
			      "has moved its home or its git directory, or has files in /.cordon",
			      "take that back");
	return 0;
}

static int note_member(void *self, UNUSED const struct layer_node *node, uint64_t from, uint64_t to)
{
	struct packing *packing = self;

	return vector_push(&packing->members, (struct member){to, from}) ? 0 : -ENOMEM;
}

/* It is a new layer's, so that it has nothing but what can be reached, and uses each number once.
 */
static int add_journal(struct packing *packing, struct pack_writer *writer)
{
	scoped_layer fresh = layer_create();
	scoped_fd directory = HOST_FD_NONE;
	scoped_fd journal = HOST_FD_NONE;
	struct statx status;
	int err = layer_restore(
		fresh, packing->review.merged.layer,
		&(struct restore_options){.note_content = note_member, .self = packing});

	if (err == 0)
		err = directory_make(packing->review.sandbox->directory, JOURNAL_DIRECTORY,
				     &directory);
	if (err == 0)
		err = layer_save(fresh, directory);
	if (err == 0)
		err = host_fd_open_at(directory, JOURNAL_NAME, O_RDONLY, &journal);
	if (err == 0)
		err = stat_descriptor(journal, &status);
	if (err != 0)
		return err;
	if (status.stx_size > MOST_PACKED_JOURNAL_BYTES)
		return refuse(packing, "has too many files", "remove some");
	return pack_writer_add_file(writer, MEMBER_JOURNAL, journal, status.stx_size);
}

static int add_member(struct packing *packing, struct pack_writer *writer,
		      const struct member *member, struct pack_totals *totals)
{
	struct merged_tree *merged = &packing->review.merged;
	const struct borrowed *borrowed =
		id_map_get(&packing->borrowed, (struct file_id){.inode = member->source});
	scoped_free char *name =
		text_format(MEMBER_CONTENT_PREFIX "%s", decimal(member->number).text);
	scoped_scratch_file file = {HOST_FD_NONE};
	struct statx status;

	totals->files++;
	if (borrowed && borrowed->link) {
		totals->bytes += strlen(borrowed->link);
		return pack_writer_add_bytes(writer, name, borrowed->link, strlen(borrowed->link));
	}

	int err = borrowed ? walker_open_file(&merged->walker, borrowed->path, &file.fd)
			   : scratch_peek(merged->layer->scratch, member->source, &file);

	if (err == 0)
		err = stat_descriptor(file.fd, &status);
	if (err != 0)
		return err;
	totals->bytes += status.stx_size;
	return pack_writer_add_file(writer, name, file.fd, status.stx_size);
}

static int write_members(struct packing *packing, const struct pack_manifest *manifest,
			 struct host_fd output, struct pack_totals *totals)
{
	scoped_pack_writer writer = {0};
	scoped_free char *text = pack_manifest_encode(manifest);
	int err = pack_writer_open(&writer, output);

	if (err == 0)
		err = pack_writer_add_bytes(&writer, MEMBER_MANIFEST, text, strlen(text));
	if (err == 0)
		err = add_journal(packing, &writer);
	for (size_t i = 0; i < packing->members.count && err == 0; i++)
		err = add_member(packing, &writer, &packing->members.items[i], totals);
	if (err == 0)
		err = pack_writer_finish(&writer, &totals->digest);
	if (err == -ESTALE)
		return refuse(packing, "needs a file that the host has just changed", "try again");
	return err < 0 ? problem_set(
				 packing->review.problem, err,
				 "cannot write the pack: %s; make room, or choose another -o FILE",
				 strerror(-err))
		       : 0;
}

static void packing_close(struct packing *packing)
{
	for (size_t i = 0; i < packing->borrowed.capacity; i++) {
		scoped_free struct borrowed *borrowed = packing->borrowed.slots[i].value;

		if (borrowed) {
			free(borrowed->path);
			free(borrowed->link);
		}
	}
	id_map_free(&packing->borrowed);
	free(packing->members.items);
	review_close(&packing->review);
}

int packing_write(struct sandbox *sandbox, const struct pack_manifest *manifest,
		  struct host_fd output, struct pack_totals *totals, struct problem *problem)
{
	__attribute__((cleanup(packing_close))) struct packing packing = {0};
	int err = sha256_load(problem) ?: review_open(sandbox, problem, &packing.review);

	if (err != 0)
		return err;
	if (damage_exists(&packing.review.damage))
		return refuse(&packing, "is damaged", "'cordon diff' names what is lost");
	err = complete_files(&packing);
	if (err < 0)
		return err;
	complete_bases(&packing);
	return make_portable(&packing) ?: write_members(&packing, manifest, output, totals);
}
