/* `cordon sync`. */
#include "base/scoped.h"
#include "cli/json.h"
#include "cli/say.h"
#include "review/advice.h"
#include "review/request.h"
#include "review/sync.h"
#include "review/tally.h"
#include "review/writer_client.h"
#include "state/pause_client.h"

struct sync_options {
	bool markers;
	bool json;
};

static const struct setting settings[] = {
	{"markers", 0, SETTING_FLAG, offsetof(struct sync_options, markers), NULL,
	 "leave overlapping edits inside, between conflict markers"},
	{"json", 0, SETTING_FLAG, offsetof(struct sync_options, json), NULL,
	 "print the result as one JSON object"},
	{0},
};

static void list_conflicts(const struct sync *sync, struct text_list *out)
{
	for_each_delta(delta, sync->review) {
		if (sync_concerns(sync, delta))
			text_list_add(out, text_format("%s: %s", delta->label, delta->conflict));
	}
	for (size_t i = 0; i < sync->git_obstacles.count; i++)
		text_list_add(out, text_copy(sync->git_obstacles.items[i]));
}

static void report_stop(const struct sync *sync, const struct text_list *conflicts)
{
	scoped_free char *advice = sync->leaves_markers ? text_copy("") : advice_after(sync);

	advice_say_each("conflict: ", conflicts);
	say("sandbox %s is left as it is%s", sync->review->sandbox->name, advice);
}

static void report(const struct sync *sync, const struct text_list *conflicts)
{
	const char *name = sync->review->sandbox->name;

	advice_say_each("to resolve: ", &sync->marked);
	advice_say_each("conflict: ", conflicts);
	if (conflicts->count > 0)
		say("no markers can show %s, so the sandbox keeps its version; 'cordon revert %s "
		    "PATH' takes the host's, and 'cordon apply --force' the sandbox's",
		    conflicts->count == 1 ? "that" : "those", name);
	if (sync->merged.count > 0)
		say("synced sandbox %s: %zu file%s merged", name, sync->merged.count,
		    plural(sync->merged.count));
	else
		say("synced sandbox %s", name);
}

static json_t *json_of_list(const struct text_list *list, bool is_left_out)
{
	json_t *array = must_have(json_array());

	for (size_t i = 0; i < list->count && !is_left_out; i++)
		json_array_append_new(array, json_of_text(list->items[i]));
	return array;
}

static void print_json(const struct sync *sync, const struct text_list *conflicts, bool stops)
{
	json_print(json_pack("{s:i, s:o, s:b, s:o, s:o, s:o}", "version", 1, "sandbox",
			     json_of_identifier(sync->review->sandbox->name), "synced", !stops,
			     "merged", json_of_list(&sync->merged, stops), "to_resolve",
			     json_of_list(&sync->marked, stops), "conflicts",
			     json_of_list(conflicts, false)));
}

static int sync_sandbox(struct review *review, const struct sync_options *options)
{
	scoped_sync sync = {.review = review, .leaves_markers = options->markers};
	scoped_list conflicts = {0};
	int err = sync_layer(&sync);

	if (err == 0)
		list_conflicts(&sync, &conflicts);

	const bool stops = options->markers ? sync.git_obstacles.count > 0 : conflicts.count > 0;

	if (err == 0 && !stops && review->merged.layer->target)
		err = writer_store_layer(review);
	if (err < 0)
		return err;
	if (!stops)
		sandbox_note_sync(review->sandbox);
	if (!stops)
		advice_say_each("", &sync.notes);
	advice_say_each("", &sync.hindrances);
	(stops ? report_stop : report)(&sync, &conflicts);
	if (options->json)
		print_json(&sync, &conflicts, stops);
	return stops ? STATUS_STOPPED : 0;
}

static int sync_named(struct request *request, const struct sync_options *options)
{
	const struct text_list *words = &request->operands;

	if (words->count > 1)
		return problem_set(
			&request->problem, -EINVAL,
			"sync takes one sandbox, and no paths; the usage is: cordon sync %s",
			sync_command.usage);

	int err = request_open(request, words->count ? words->items[0] : NULL, CATALOG_CHANGE);

	if (err == 0)
		err = review_compare(&request->review);
	return err < 0 ? err : sync_sandbox(&request->review, options);
}

static int sync_main(char **argv)
{
	scoped_request request = REQUEST_NONE;
	struct sync_options options = {0};
	const int result = request_parse(&request, &sync_command, argv, &options);

	return request_finish(&request, result == 0  ? sync_named(&request, &options)
					: result < 0 ? result
						     : 0);
}

const struct command sync_command = {
	.name = "sync",
	.main = sync_main,
	.usage = "[NAME] [OPTION...]",
	.description =
		"Brings the host's later edits and commits into a sandbox, also one that is\n"
		"running. Where edits overlap, changes nothing and exits with 1.\n"
		"NAME may be left out if the current directory has one sandbox.",
	.settings = settings,
};
