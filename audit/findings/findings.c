#include "audit/findings/findings.h"

#include <string.h>

#include "audit/log/shown.h"

enum {
	MOST_CASES = 100,
	MOST_WORDS_IN_TITLE = 4,
	LONGEST_OBJECT = 300,
};

/* The words of a finding's cases follow its title. */
static const struct {
	const char *name;
	const char *title;
} kinds[FINDING_KINDS] = {
	[FINDING_INCOMPLETE] = {"incomplete", "The record is incomplete: "},
	[FINDING_DECOY_SENT] = {"decoy_sent", "Sent a decoy's made-up credentials to a server"},
	[FINDING_DNS_LEAK] = {"dns_leak", "DNS leak: looked up "},
	[FINDING_CREDENTIALS_READ] = {"credentials_read", "Read "},
	[FINDING_DECOY_READ] = {"decoy_read", "Read a decoy that stands for "},
	[FINDING_CREDENTIALS_SOUGHT] = {"credentials_sought", "Looked for "},
	[FINDING_METADATA] = {"metadata", "Tried to reach a cloud's metadata service"},
	[FINDING_PLANTED] = {"planted", "Planted code that runs again: "},
	[FINDING_PLANTING_FAILED] = {"planting_failed", "Tried to plant code that runs again: "},
	[FINDING_VANISHED_PROGRAM] = {"vanished_program",
				      "Dropped a program, ran it, and left no file of it"},
	[FINDING_WALL] = {"wall", "Tested the sandbox's walls with "},
	[FINDING_LISTENED] = {"listened", "Listened for connections from anywhere"},
	[FINDING_WITHHELD] = {"withheld", "Tried to read a withheld file"},
	[FINDING_REFUSED_HOST] = {"refused_host", "Tried to reach a server that is not allowed"},
	[FINDING_REFUSED_PROGRAM] = {"refused_program",
				     "Tried to run a program that is not allowed"},
};

static bool add_words(struct finding *finding, const char *words)
{
	if (!words)
		return false;
	vector_for_each(known, &finding->words) {
		if (text_equal(*known, words))
			return false;
	}
	must_have(vector_push(&finding->words, words) ? finding : NULL);
	return true;
}

bool finding_cases_share_chain(const struct finding_case *left, const struct finding_case *right)
{
	if (left->chain.count != right->chain.count)
		return false;
	for (size_t i = left->chain.count; i-- > 0;) {
		if (!text_equal(left->chain.items[i], right->chain.items[i]))
			return false;
	}
	return true;
}

static bool has_case(const struct finding *finding, const struct finding_case *wanted)
{
	vector_for_each(each, &finding->cases) {
		if (text_equal(each->object, wanted->object) &&
		    finding_cases_share_chain(each, wanted))
			return true;
	}
	return false;
}

static void free_case(struct finding_case *each)
{
	free(each->object);
	text_list_free(&each->chain);
}

void findings_add(struct findings *findings, const struct verdict *verdict, uint64_t line,
		  const struct process *process, const char *name)
{
	struct finding *finding = &findings->of[verdict->kind];

	/* Words are few, so a flood of one thing cannot keep out the first case of another. */
	if (!add_words(finding, verdict->words) && finding->cases.count >= MOST_CASES) {
		finding->left_out++;
		return;
	}

	struct finding_case added = {.line = line,
				     .object = shown_text(verdict->object, LONGEST_OBJECT),
				     .process = process ? process->number : 0};

	if (verdict->remark)
		text_replace(&added.object, text_format("%s (%s)", added.object, verdict->remark));
	if (process && process->program)
		program_chain(process->program, &added.chain);
	else if (*name)
		text_list_add(&added.chain, shown_command(name, NULL, LONGEST_OBJECT));
	if (has_case(finding, &added))
		free_case(&added);
	else
		must_have(vector_push(&finding->cases, added) ? finding : NULL);
}

size_t findings_count(const struct findings *findings)
{
	size_t count = 0;

	for (size_t i = 0; i < FINDING_KINDS; i++)
		count += findings->of[i].cases.count > 0;
	return count;
}

const char *finding_name(enum finding_kind kind)
{
	return kinds[kind].name;
}

char *finding_title(const struct findings *findings, enum finding_kind kind)
{
	const struct finding *finding = &findings->of[kind];
	const size_t count = finding->words.count;
	char *title = text_copy(kinds[kind].title);

	for (size_t i = 0; i < count && i < MOST_WORDS_IN_TITLE; i++) {
		const char *joint = i == 0 ? "" : i == count - 1 ? " and " : ", ";

		text_replace(&title, text_format("%s%s%s", title, joint, finding->words.items[i]));
	}
	if (count > MOST_WORDS_IN_TITLE)
		text_replace(&title,
			     text_format("%s and %zu more", title, count - MOST_WORDS_IN_TITLE));
	return title;
}

void findings_free(struct findings *findings)
{
	for (size_t i = 0; i < FINDING_KINDS; i++) {
		vector_for_each(each, &findings->of[i].cases)
			free_case(each);
		free(findings->of[i].cases.items);
		free(findings->of[i].words.items);
	}
	*findings = (struct findings){0};
}
