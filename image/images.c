#include "image/images.h"

#include <string.h>

#include "base/directory.h"
#include "base/scoped.h"
#include "base/sha256.h"
#include "cli/say.h"
#include "cli/status.h"
#include "image/cache.h"
#include "state/state.h"

struct request {
	char *remove;
	bool prune;
};

/* Of those whose id starts with `prefix`. */
static void list_ids(struct host_fd cache, const char *prefix, struct text_list *ids)
{
	scoped_list names = {0};
	struct sha256 sum;

	directory_list(cache, &names);
	for (size_t i = 0; i < names.count; i++)
		if (sha256_parse(names.items[i], &sum) && text_starts(names.items[i], prefix))
			text_list_add(ids, text_copy(names.items[i]));
}

static void print_image(struct host_fd cache, const char *id)
{
	json_t *about = cache_read_about(cache, id);
	const char *source = document_text(about, "source");

	printf("%.12s  %8.1f MiB  %s\n", id,
	       json_number_value(json_object_get(about, "bytes")) / (1 << 20),
	       source ? source : "?");
	json_decref(about);
}

static int remove_image(struct host_fd cache, const char *id)
{
	int err = cache_remove(cache, id);

	if (err == -EBUSY)
		say("image %.12s is in use by a running sandbox, and stays", id);
	else if (err < 0)
		say("cannot remove image %.12s: %s", id, strerror(-err));
	else
		say("removed image %.12s", id);
	return err;
}

/* Stamps only save time, so all of them may go. */
static void forget_stamps(struct host_fd cache)
{
	scoped_fd stamps = HOST_FD_NONE;

	if (directory_open(cache, IMAGES_STAMPS, &stamps) == 0)
		directory_clear(stamps);
}

static int serve(const struct request *request, struct host_fd cache)
{
	scoped_list ids = {0};
	int status = 0;

	list_ids(cache, request->remove ? request->remove : "", &ids);
	if (request->remove && ids.count != 1) {
		say("%s image has an id that starts with '%s'; see 'cordon images'",
		    ids.count ? "more than one" : "no", request->remove);
		return STATUS_FAILED;
	}
	for (size_t i = 0; i < ids.count; i++) {
		int err = 0;

		if (request->remove || request->prune)
			err = remove_image(cache, ids.items[i]);
		else
			print_image(cache, ids.items[i]);
		if (err < 0 && (err != -EBUSY || request->remove))
			status = STATUS_FAILED;
	}
	if (request->prune)
		forget_stamps(cache);
	return status;
}

static int open_cache(const struct request *request, struct host_fd *cache, struct problem *problem)
{
	scoped_account account = {0};
	scoped_state state = STATE_NONE;

	if (request->remove && request->prune)
		return problem_set(problem, -EINVAL,
				   "--remove and --prune contradict each other; drop one");
	account_find(&account);

	int err = state_open(&account, &state, problem);

	if (err < 0)
		return err;
	err = cache_open(state.directory, cache);
	if (err == 0 && (request->remove || request->prune))
		err = cache_lock(*cache);
	return err < 0 ? problem_set(problem, err, "cannot use the images in '%s': %s", state.path,
				     strerror(-err))
		       : 0;
}

static int images_main(char **argv)
{
	struct request request = {0};
	struct problem problem = {0};
	scoped_fd cache = HOST_FD_NONE;
	int status = 0;

	if (command_parse(&images_command, argv, &request, &status))
		status = open_cache(&request, &cache, &problem) < 0 ? STATUS_FAILED
								    : serve(&request, cache);
	if (problem.text[0])
		say("%s", problem.text);
	free(request.remove);
	return status;
}

const struct command images_command = {
	.name = "images",
	.main = images_main,
	.usage = "[--remove ID | --prune]",
	.description = "Lists the id, size and source of each image that --image has unpacked, or "
		       "removes\n"
		       "such copies. The sources are never touched.",
	.settings =
		(const struct setting[]){
			{"remove", 0, SETTING_TEXT, offsetof(struct request, remove), "ID",
			 "remove the one whose id starts so"},
			{"prune", 0, SETTING_FLAG, offsetof(struct request, prune), NULL,
			 "remove all that no sandbox is running on"},
			{0},
		},
};
