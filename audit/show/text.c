/* A story for a terminal: the findings on the first screen, and then all the rest. */
#include <string.h>
#include <sys/param.h>

#include "audit/log/shown.h"
#include "audit/show/brief.h"
#include "audit/show/show.h"
#include "audit/show/text_tree.h"

enum {
	WIDTH = 100,
	/* What a screen of 24 lines has left below the heading. */
	LINES_FOR_FINDINGS = 19,
	MOST_CHAINS = 3,
};

static const char *plural(uint64_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static void put_heading(const struct story *story, FILE *out)
{
	const struct log_reader *reader = &story->reader;
	scoped_free char *command = shown_start(story->command, WIDTH / 2);
	scoped_list caveats = {0};

	if (reader->fault)
		fprintf(out, "THE LOG IS BROKEN at line %ju, so what follows may be false.\n",
			(uintmax_t)reader->fault_line);
	else if (story->flaw)
		fprintf(out, "THE LOG IS %s, so events may be missing.\n",
			reader->open_since || reader->unfinished ? "UNFINISHED"
								 : "NOT THE EXPECTED ONE");
	else
		fprintf(out, "The log is intact: %ju lines, %ju run%s.\n", (uintmax_t)reader->lines,
			(uintmax_t)reader->runs, plural(reader->runs, "s"));
	fprintf(out, "%s: %s, %s%s.\n", reader->runs > 1 ? "Last run" : "Run", command,
		story->ending ? "which ended with " : "which has no end", story->ending ?: "");
	story_caveats(story, &caveats);
	for (size_t i = 0; i < caveats.count; i++)
		fprintf(out, "%s\n", caveats.items[i]);
}

/* With no `chains`, it gets just one line below its title. Returns whether every case is named. */
static bool put_finding(const struct findings *findings, enum finding_kind kind, size_t chains,
			FILE *out)
{
	const struct finding *finding = &findings->of[kind];
	const uint64_t cases = finding->cases.count + finding->left_out;
	scoped_free char *title = finding_title(findings, kind);
	scoped_list lines = {0};
	const size_t named =
		brief_finding(finding, MAX(chains, 1), WIDTH - strlen("    by "), &lines);

	fprintf(out, named < cases ? "! %s (%ju cases)\n" : "! %s\n", title, (uintmax_t)cases);
	for (size_t i = 0; i < lines.count; i += 2) {
		if (chains > 0 || !*lines.items[i + 1])
			fprintf(out, "    %s\n", lines.items[i]);
		if (*lines.items[i + 1])
			fprintf(out, "    by %s\n", lines.items[i + 1]);
	}
	return chains > 0 && named == cases;
}

static void put_cases(const struct findings *findings, enum finding_kind kind, FILE *out)
{
	const struct finding *finding = &findings->of[kind];
	scoped_free char *title = finding_title(findings, kind);

	fprintf(out, "\nEACH CASE: %s\n", title);
	vector_for_each(each, &finding->cases) {
		if (each->chain.count > 0 &&
		    (each == finding->cases.items || !finding_cases_share_chain(each - 1, each))) {
			scoped_free char *chain = brief_chain(&each->chain, 3 * WIDTH);

			fprintf(out, "  by %s\n", chain);
		}
		fprintf(out, "    line %ju: %s\n", (uintmax_t)each->line, each->object);
	}
	if (finding->left_out > 0)
		fprintf(out, "  and %ju more, which are left out here\n",
			(uintmax_t)finding->left_out);
}

static void put_findings(const struct story *story, FILE *out)
{
	const struct findings *findings = &story->findings;
	const size_t count = findings_count(findings);
	const size_t lines_each = LINES_FOR_FINDINGS / MAX(count, 1);
	const uint64_t excused = story->timeline.excused;
	bool needs_list[FINDING_KINDS] = {false};

	fprintf(out, count ? "\n%zu FINDING%s\n" : "\nNO FINDINGS\n", count, plural(count, "S"));
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		if (findings->of[kind].cases.count > 0)
			needs_list[kind] = !put_finding(
				findings, kind, MIN((lines_each - 1) / 2, MOST_CHAINS), out);
	}
	if (excused > 0)
		fprintf(out, "Not counted, because honest tools do the same: %ju event%s.\n",
			(uintmax_t)excused, plural(excused, "s"));
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		if (needs_list[kind])
			put_cases(findings, kind, out);
	}
}

static void put_timeline(const struct timeline *timeline, FILE *out)
{
	fprintf(out, "\nTIMELINE, without ordinary changes of files (! is part of a finding)\n"
		     "    seconds     pid\n");
	vector_for_each(moment, &timeline->moments) {
		if (moment->class == CLASS_FILE && !moment->finding && !moment->excuse)
			continue;
		fprintf(out, "%c %9.3f ", moment->finding ? '!' : ' ', (double)moment->time / 1000);
		fprintf(out, moment->pid ? "%7lld" : "       ", moment->pid);
		fprintf(out, "  %s", moment->text);
		if (moment->count > 1)
			fprintf(out, " (%lld times)", moment->count);
		if (moment->excuse)
			fprintf(out, " [not counted: %s]", moment->excuse);
		fputc('\n', out);
	}
}

void show_text(const struct story *story, FILE *out)
{
	put_heading(story, out);
	put_findings(story, out);
	fprintf(out, "\nPROCESSES\n");
	text_tree_write(story, WIDTH, out);
	put_timeline(&story->timeline, out);
}
