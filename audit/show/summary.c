/* The findings for the launcher, which puts them into a CI job's summary. */
#include "audit/show/brief.h"
#include "audit/show/show.h"

enum {
	MOST_CHAINS = 3,
	WIDTH = 200,
};

void show_summary(const struct story *story, struct wire_writer *answer)
{
	for (enum finding_kind kind = 0; kind < FINDING_KINDS; kind++) {
		const struct finding *finding = &story->findings.of[kind];

		if (finding->cases.count == 0)
			continue;

		scoped_free char *title = finding_title(&story->findings, kind);
		scoped_list lines = {0};

		brief_finding(finding, MOST_CHAINS, WIDTH, &lines);
		wire_put_string(answer, title);
		wire_put_list(answer, lines.items);
		wire_put_u64(answer, finding->cases.count + finding->left_out);
	}
}
