#include "review/hunk_dialog.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>
#include <sys/param.h>

#include "base/number.h"
#include "cli/say.h"
#include "review/hunk_editor.h"

enum {
	WIDEST_SUMMARY = 50
};

#define NO_HUNK SIZE_MAX

struct dialog {
	struct offer *offer;
	const char *workspace;
	struct output *output;
	size_t index;
	bool is_shown; /* the hunk at `index` is the last one that was printed */
	bool is_over;
	bool quits;
};

static struct hunk *current(const struct dialog *dialog)
{
	return &dialog->offer->hunks.items[dialog->index];
}

static size_t count(const struct dialog *dialog)
{
	return dialog->offer->hunks.count;
}

/* Returns the answer without the blanks around it, for the caller to free. */
static char *ask(struct dialog *dialog, const char *question)
{
	scoped_free char *line = NULL;
	size_t room = 0;

	output_tinted(dialog->output, TINT_HEADER, question);
	fflush(dialog->output->stream);

	ssize_t length = getline(&line, &room, stdin);

	if (length < 0) {
		dialog->quits = true;
		return text_copy("");
	}
	while (length > 0 && isspace((unsigned char)line[length - 1]))
		line[--length] = '\0';
	return text_copy(line + strspn(line, " \t"));
}

static void go_to(struct dialog *dialog, size_t index)
{
	dialog->index = index;
	dialog->is_shown = false;
}

/* The nearest other hunk in that direction, going round at the ends. */
static size_t find_other(const struct dialog *dialog, bool forwards, bool only_undecided)
{
	for (size_t step = 1; step < count(dialog); step++) {
		const size_t index =
			(dialog->index + (forwards ? step : count(dialog) - step)) % count(dialog);

		if (!only_undecided || dialog->offer->hunks.items[index].answer == HUNK_UNDECIDED)
			return index;
	}
	return NO_HUNK;
}

/* The other hunks of a renamed file are made for its new name. */
static void decide(struct dialog *dialog, enum hunk_answer answer)
{
	const size_t next = find_other(dialog, true, true);

	current(dialog)->answer = answer;
	dialog->is_over =
		next == NO_HUNK || (current(dialog)->kind == HUNK_RENAME && answer == HUNK_LEFT);
	if (!dialog->is_over)
		go_to(dialog, next);
}

static enum hunk_answer answer_of(const char *typed)
{
	return strchr("yYaA", typed[0]) ? HUNK_TAKEN : HUNK_LEFT;
}

static void decide_one(struct dialog *dialog, const char *typed)
{
	decide(dialog, answer_of(typed));
}

static void decide_rest(struct dialog *dialog, const char *typed)
{
	for (size_t i = dialog->index; i < count(dialog); i++) {
		struct hunk *hunk = &dialog->offer->hunks.items[i];

		if (hunk->answer == HUNK_UNDECIDED)
			hunk->answer = answer_of(typed);
	}
	decide(dialog, current(dialog)->answer);
}

static void quit(struct dialog *dialog, UNUSED const char *typed)
{
	dialog->quits = true;
}

static void move(struct dialog *dialog, const char *typed)
{
	go_to(dialog, find_other(dialog, strchr("jJ", typed[0]), strchr("jk", typed[0])));
}

static const char *subject_of(const struct hunk *hunk)
{
	static const char *const subjects[] = {
		[HUNK_LINES] = "this hunk",   [HUNK_ADDITION] = "addition",
		[HUNK_DELETION] = "deletion", [HUNK_RENAME] = "rename",
		[HUNK_MODE] = "mode change",  [HUNK_WHOLE] = "this change",
	};

	return subjects[hunk->kind];
}

static char *summarize(const struct hunk *hunk)
{
	scoped_free char *range = hunk_range(hunk);

	vector_for_each(line, &hunk->lines) {
		const size_t size =
			line->text.size - (line->text.data[line->text.size - 1] == '\n');

		if (line->sign != ' ')
			return text_format("%-19s %c%.*s", range, line->sign,
					   (int)MIN(size, WIDEST_SUMMARY), line->text.data);
	}
	return text_copy(subject_of(hunk));
}

static void list_hunks(struct dialog *dialog)
{
	for (size_t i = 0; i < count(dialog); i++) {
		const struct hunk *hunk = &dialog->offer->hunks.items[i];
		scoped_free char *summary = summarize(hunk);

		output_print(dialog->output, TINT_NONE, "%c%2zu:  %s", " +-"[hunk->answer], i + 1,
			     summary);
	}
}

static void choose_by_number(struct dialog *dialog, const char *typed)
{
	scoped_free char *word = text_copy(typed + 1 + strspn(typed + 1, " \t"));

	while (!*word && !dialog->quits) {
		list_hunks(dialog);
		text_replace(&word, ask(dialog, "go to which hunk? "));
	}

	const int number = parse_index(word);

	if (number > 0 && (size_t)number <= count(dialog))
		go_to(dialog, (size_t)number - 1);
	else if (number >= 0)
		output_print(dialog->output, TINT_WARNING, "Sorry, only %zu hunks available.",
			     count(dialog));
	else if (*word)
		output_print(dialog->output, TINT_WARNING, "Invalid number: '%s'", word);
}

static bool matches(const struct hunk *hunk, const regex_t *pattern)
{
	vector_for_each(line, &hunk->lines) {
		scoped_free char *text =
			text_format("%c%.*s", line->sign, (int)line->text.size, line->text.data);

		if (regexec(pattern, text, 0, NULL, 0) == 0)
			return true;
	}
	return hunk->heading && regexec(pattern, hunk->heading, 0, NULL, 0) == 0;
}

static void search(struct dialog *dialog, const char *typed)
{
	scoped_free char *text =
		typed[1] ? text_copy(typed + 1) : ask(dialog, "search for regex? ");
	size_t step = 0;
	regex_t pattern;

	if (!*text)
		return;
	if (regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) != 0) {
		output_print(dialog->output, TINT_WARNING, "Malformed search regexp %s", text);
		return;
	}
	while (step < count(dialog) &&
	       !matches(&dialog->offer->hunks.items[(dialog->index + step) % count(dialog)],
			&pattern))
		step++;
	regfree(&pattern);
	if (step < count(dialog))
		go_to(dialog, (dialog->index + step) % count(dialog));
	else
		output_print(dialog->output, TINT_WARNING, "No hunk matches the given pattern");
}

static void split(struct dialog *dialog, UNUSED const char *typed)
{
	output_print(dialog->output, TINT_HEADER, "Split into %zu hunks.",
		     hunk_count_runs(current(dialog)));
	hunks_split(&dialog->offer->hunks, dialog->index);
	dialog->is_shown = false;
}

static bool wants_another_try(struct dialog *dialog)
{
	scoped_free char *typed = text_copy("");

	while (!dialog->quits && !(*typed && strchr("yYnN", *typed)))
		text_replace(&typed, ask(dialog, "Your edited hunk does not apply. Edit again "
						 "(saying \"no\" discards!) [y/n]? "));
	return !dialog->quits && answer_of(typed) == HUNK_TAKEN;
}

static void edit(struct dialog *dialog, UNUSED const char *typed)
{
	scoped_free char *path = NULL;
	const int err = hunk_editor_begin(current(dialog), dialog->workspace, &path);
	enum edit_result result;

	if (err < 0) {
		say("cannot write '%s' for the editor: %s", path, strerror(-err));
		return;
	}
	do
		result = hunk_editor_run(current(dialog), path);
	while (result == EDIT_MISFIT && wants_another_try(dialog));
	if (result == EDIT_DONE)
		decide(dialog, HUNK_TAKEN);
}

static void print_again(struct dialog *dialog, UNUSED const char *typed)
{
	dialog->is_shown = false;
}

static bool has_other_undecided(const struct dialog *dialog)
{
	return find_other(dialog, true, true) != NO_HUNK;
}

static bool has_other(const struct dialog *dialog)
{
	return count(dialog) > 1;
}

static bool can_split(const struct dialog *dialog)
{
	return !current(dialog)->edited && hunk_count_runs(current(dialog)) > 1;
}

static bool can_edit(const struct dialog *dialog)
{
	return current(dialog)->lines.count > 0;
}

static void print_help(struct dialog *dialog, const char *typed);

static const struct key {
	const char *letters; /* the first is the one that is shown */
	void (*act)(struct dialog *dialog, const char *typed);
	const char *help;
	bool (*is_possible)(const struct dialog *dialog); /* NULL: always */
	const char *excuse;
} keys[] = {
	{"yY", decide_one, "apply this hunk", NULL, NULL},
	{"nN", decide_one, "leave this hunk in the sandbox", NULL, NULL},
	{"qQ", quit, "quit; apply only what has been chosen so far", NULL, NULL},
	{"aA", decide_rest, "apply this hunk and all later hunks in the file", NULL, NULL},
	{"dD", decide_rest, "leave this hunk and all later hunks in the file", NULL, NULL},
	{"k", move, "go to the previous undecided hunk", has_other_undecided,
	 "No other undecided hunk"},
	{"K", move, "go to the previous hunk", has_other, "No other hunk"},
	{"j", move, "go to the next undecided hunk", has_other_undecided,
	 "No other undecided hunk"},
	{"J", move, "go to the next hunk", has_other, "No other hunk"},
	{"g", choose_by_number, "go to a hunk by its number", has_other, "No other hunks to go to"},
	{"/", search, "go to a hunk that matches a regular expression", has_other,
	 "No other hunks to search"},
	{"s", split, "split this hunk into smaller ones", can_split,
	 "Sorry, cannot split this hunk"},
	{"e", edit, "edit this hunk", can_edit, "Sorry, cannot edit this hunk"},
	{"p", print_again, "print this hunk again", NULL, NULL},
	{"?", print_help, "print help", NULL, NULL},
};

static bool is_possible(const struct dialog *dialog, const struct key *key)
{
	return !key->is_possible || key->is_possible(dialog);
}

static void print_help(struct dialog *dialog, UNUSED const char *typed)
{
	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (is_possible(dialog, &keys[i]))
			output_print(dialog->output, TINT_NOTE, "%c - %s", keys[i].letters[0],
				     keys[i].help);
	}
}

static char *make_question(const struct dialog *dialog)
{
	static const char *const earlier[] = {
		"", [HUNK_TAKEN] = " (was: y)", [HUNK_LEFT] = " (was: n)"};
	scoped_free char *letters = text_copy("");

	for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
		if (is_possible(dialog, &keys[i]))
			text_replace(&letters, text_format("%s,%c", letters, keys[i].letters[0]));
	}
	return text_format("(%zu/%zu) Apply %s%s [%s]? ", dialog->index + 1, count(dialog),
			   subject_of(current(dialog)), earlier[current(dialog)->answer],
			   letters + 1);
}

static void obey(struct dialog *dialog, const char *typed)
{
	const struct key *key = keys;

	while (key < keys + ARRAY_LENGTH(keys) && !strchr(key->letters, typed[0]))
		key++;
	if (typed[1] && !strchr("g/", typed[0]))
		output_print(dialog->output, TINT_WARNING, "Only one letter is expected, got '%s'",
			     typed);
	else if (key == keys + ARRAY_LENGTH(keys))
		output_print(dialog->output, TINT_WARNING,
			     "Unknown command '%s' (use '?' for help)", typed);
	else if (!is_possible(dialog, key))
		output_print(dialog->output, TINT_WARNING, "%s", key->excuse);
	else
		key->act(dialog, typed);
}

bool hunk_dialog(struct offer *offer, const char *workspace, struct output *output)
{
	struct dialog dialog = {.offer = offer, .workspace = workspace, .output = output};

	offer_print_header(offer, output);
	while (!dialog.is_over && !dialog.quits) {
		if (!dialog.is_shown)
			offer_print_hunk(offer, current(&dialog), output);
		dialog.is_shown = true;

		scoped_free char *question = make_question(&dialog);
		scoped_free char *typed = ask(&dialog, question);

		if (*typed)
			obey(&dialog, typed);
	}
	output_line(output, TINT_NONE, "", 0);
	return !dialog.quits;
}
