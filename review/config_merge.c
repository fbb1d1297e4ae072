#include "review/config_merge.h"

#include <string.h>

#include "base/path.h"
#include "policy/risk/git_settings.h"
#include "review/checkout.h"
#include "review/risk.h"

struct config_merge {
	struct review *review;
	const struct delta *delta;
	struct config_file base; /* as the guest saw it */
	struct config_file guest;
	struct config_file host;
	struct config_file result;
	struct text_list notes;
	char *risky_key;
	size_t taken;
	size_t personal; /* those that give way to the operator's own */
};

static void config_merge_free(struct config_merge *merge)
{
	config_file_free(&merge->base);
	config_file_free(&merge->guest);
	config_file_free(&merge->host);
	config_file_free(&merge->result);
	text_list_free(&merge->notes);
	free(merge->risky_key);
}

#define scoped_config_merge __attribute__((cleanup(config_merge_free))) struct config_merge

static bool read_config(struct review *review, const struct merged_file *file,
			struct config_file *out)
{
	scoped_free char *text = NULL;
	const ssize_t size = merged_read(&review->merged, file, CONFIG_MOST_BYTES, &text);

	return size >= 0 && config_file_parse(text, (size_t)size, out);
}

static bool read_base(struct review *review, const struct delta *delta, struct config_file *out)
{
	const struct baseline *then = delta->baseline;
	const struct merged_file host = delta_host_side(delta);
	scoped_writer copy = {0};

	if (!then || (then->withheld && !then->altered))
		return false;
	/* `delta->base` lacks an altered copy, which is of no use to any other merge. */
	if (delta->host_changed)
		return then->content &&
		       read_config(review,
				   &(struct merged_file){.mode = S_IFREG, .backing = then->content},
				   out);
	if (!then->altered)
		return read_config(review, &host, out);
	return withheld_read_copy(&review->merged, delta->path, &copy) &&
	       config_file_parse((const char *)copy.data, copy.size, out);
}

static bool host_has_branch(const struct config_merge *merge, const char *key)
{
	const struct merged_file repository = delta_host_side(merge->delta->repository);
	scoped_free char *branch = config_key_subsection(key);
	scoped_free char *name = text_format("refs/heads/%s", branch);
	scoped_refs refs = {0};

	if (refs_open(&merge->review->merged, &repository, git_format_on_host(repository.host),
		      &refs) < 0)
		return true;

	scoped_free char *value = refs_value(&refs, name);

	return value != NULL;
}

static bool operator_has_set(const struct config_merge *merge, const char *key)
{
	git_config *config =
		checkout_config(&(struct checkout){.common_dir = merge->delta->repository->path});
	git_buf value = {0};
	const bool is_set = !config || git_config_get_string_buf(&value, config, key) == 0;

	git_buf_dispose(&value);
	git_config_free(config);
	return is_set;
}

static void leave(struct config_merge *merge, const char *key, const char *reason)
{
	text_list_add(&merge->notes, text_format("%s: %s stays as the host has it, since %s",
						 merge->delta->label, key, reason));
}

static bool take(struct config_merge *merge, const char *key, const char *value)
{
	merge->taken++;
	text_list_add(&merge->notes,
		      value ? text_format("%s: %s becomes '%s'", merge->delta->label, key, value)
			    : text_format("%s: %s is unset", merge->delta->label, key));
	return config_file_set(&merge->result, key, value);
}

/* Returns false if the change is risky. `value` is NULL if the guest removed the key. */
static bool merge_value(struct config_merge *merge, const char *key, const char *value)
{
	const enum setting_class class = git_setting_classify(&merge->base, key, value);
	const bool is_allowed = merge->delta->is_allowed;

	if (class == SETTING_IS_RISKY)
		return false;
	if (!config_files_agree(&merge->base, &merge->host, key)) {
		leave(merge, key, "both have changed it");
	} else if (!is_allowed && !value && text_starts(key, "branch.")) {
		leave(merge, key, "no branch is deleted");
	} else if (!is_allowed && class == SETTING_IS_PERSONAL && operator_has_set(merge, key)) {
		leave(merge, key, "it would hold for your own commits too");
		merge->personal++;
	} else {
		/* The host may have removed the remote. */
		return git_setting_classify(&merge->host, key, value) != SETTING_IS_RISKY &&
		       !(class == SETTING_IS_UPSTREAM && host_has_branch(merge, key)) &&
		       take(merge, key, value);
	}
	return true;
}

static bool merge_key(struct config_merge *merge, const char *key)
{
	scoped_list values = {0};

	config_file_values(&merge->guest, key, &values);
	if (config_files_agree(&merge->guest, &merge->host, key) ||
	    (values.count <= 1 && merge_value(merge, key, values.count ? values.items[0] : NULL)))
		return true;
	merge->risky_key = text_copy(key);
	return false;
}

/* Returns whether every change is harmless. The caller frees `out` in either case. */
static bool merge_config(struct review *review, const struct delta *delta, struct config_merge *out)
{
	const struct merged_file host = delta_host_side(delta);
	scoped_list keys = {0};

	*out = (struct config_merge){.review = review, .delta = delta};

	bool is_harmless =
		read_base(review, delta, &out->base) &&
		read_config(review, &delta->guest, &out->guest) &&
		read_config(review, &host, &out->host) &&
		config_file_parse(out->host.text, strlen(out->host.text), &out->result) &&
		config_files_compare(&out->base, &out->guest, &keys);

	for (size_t i = 0; is_harmless && i < keys.count; i++)
		is_harmless = merge_key(out, keys.items[i]);
	return is_harmless;
}

static bool is_edited_config(const struct delta *delta)
{
	return delta->differs && delta->repository && delta->parent == delta->repository &&
	       text_equal(delta->name, "config") && S_ISREG(delta->host.mode) &&
	       S_ISREG(delta->guest.mode) && !delta->guest.withheld && !delta->guest.host &&
	       !delta->to && !delta->from &&
	       (!delta->refusal || delta->refusal == withheld_copy_refusal);
}

void config_merge_classify(struct review *review, struct delta *delta)
{
	scoped_config_merge merge = {0};

	if (!is_edited_config(delta))
		return;
	if (!merge_config(review, delta, &merge)) {
		if (merge.risky_key && !text_equal(merge.risky_key, CONFIG_COMMENT))
			delta->risk = delta->own_reason =
				text_format("%s: it changes %.200s", risk_in_git, merge.risky_key);
		return;
	}
	/* The guest goes on needing the name that it gave itself. */
	if (merge.taken == 0 && merge.personal > 0) {
		delta->bookkeeping = delta->repository;
		delta->ignored = true;
		return;
	}
	delta->risk = delta->refusal = delta->conflict = NULL;
	delta->merges_settings = true;
}

static int write_result(struct review *review, struct delta *delta, const char *text)
{
	scoped_git_files files = {0};
	const int err = git_files_write(&files, review->workspace, "config", text, strlen(text));

	if (err < 0)
		return review_fail(review, err, "merge", delta->label);
	delta->arriving = (struct merged_file){.mode = delta->host.mode,
					       .size = strlen(text),
					       .mtime = delta->guest.mtime,
					       .host = text_copy(files.items[0].content)};
	return 0;
}

static int plan_merge(struct review *review, struct delta *delta, struct git_plan *plan)
{
	scoped_config_merge merge = {0};

	if (!merge_config(review, delta, &merge)) {
		delta->refusal = "it changed while it was being merged; try again";
		return 0;
	}
	for (size_t i = 0; i < merge.notes.count; i++)
		text_list_add(&plan->notes, move_pointer(&merge.notes.items[i]));
	if (merge.taken == 0)
		delta->fate = FATE_DROP;
	return merge.taken == 0 || plan->is_preview
		       ? 0
		       : write_result(review, delta, merge.result.text);
}

int config_merge_plan(struct review *review, struct git_plan *plan)
{
	int err = 0;

	for_each_delta(delta, review) {
		if (err == 0 && delta->merges_settings && delta->fate == FATE_APPLY)
			err = plan_merge(review, delta, plan);
	}
	return err;
}
