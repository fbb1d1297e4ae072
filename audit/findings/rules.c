#include "audit/findings/rules.h"

#include "cli/fields.h"

static struct verdict judge_gaps(UNUSED struct memory *memory, const struct deed *deed)
{
	if (text_equal(deed->event, "omitted"))
		return (struct verdict){FINDING_INCOMPLETE, "a flood passed the log's cap",
					field_text(deed->fields, "kind"),
					.remark = "later events of this kind were only counted"};
	if (text_equal(deed->event, "exit") && field_is(deed->fields, "cause", "unfinished"))
		return (struct verdict){FINDING_INCOMPLETE, "cordon was killed",
					.object = "the last events of a run may be missing"};
	return (struct verdict){0};
}

struct verdict rules_judge(struct memory *memory, const struct deed *deed)
{
	static struct verdict (*const rules[])(struct memory *, const struct deed *) = {
		judge_gaps,    judge_persistence, judge_credentials,
		judge_network, judge_programs,	  judge_walls,
	};
	struct verdict chosen = {0};

	/* Each rule hears of each event, and a finding outweighs another rule's excuse. */
	for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
		const struct verdict verdict = rules[i](memory, deed);

		if (!chosen.kind && (verdict.kind || verdict.excuse))
			chosen = verdict;
	}
	return chosen;
}

static void admit_gap(struct findings *findings, uint64_t line, const char *what)
{
	const struct verdict verdict = {FINDING_INCOMPLETE, "there was too much to follow",
					.object = what};

	findings_add(findings, &verdict, line, NULL, "");
}

/* The other tallies only excuse, so nothing is missed when they are full. */
void rules_end_run(struct memory *memory, struct findings *findings, uint64_t line)
{
	judge_removed_programs(memory, findings);
	if (memory->names.has_overflowed)
		admit_gap(findings, line, "later names were not counted by their domain");
	if (memory->has_too_many_dropped || memory->removed.has_overflowed)
		admit_gap(findings, line, "later programs may have been deleted unnoticed");
	if (memory->processes->lost > 0)
		admit_gap(findings, line, "some later events lack their chain of processes");
	memory->processes->lost = 0;
	memory->has_too_many_dropped = false;
	tally_free(&memory->names);
	tally_free(&memory->domains);
	tally_free(&memory->removed);
	tally_free(&memory->decoys);
}

void rules_end_sandbox(struct memory *memory)
{
	tally_free(&memory->made);

	tally_free(&memory->built);
}
