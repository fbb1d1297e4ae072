/* What the operator has asked of `apply`, and what its stages pass on. */
#pragma once

#include "review/apply_json.h"
#include "review/picks.h"
#include "review/request.h"

struct apply_options {
	struct choice choice;
	struct text_list allowed;
	struct picks picks;
	bool dry_run;
	bool force;
	bool merge;
	char *branch;
	bool patch;
	bool json;
	struct apply_report report;
	bool outlasts_merge;	 /* something has stopped it on which a merge has no bearing */
	struct text_list merges; /* for the plan */
	const struct delta *pending_merge; /* a guest's new MERGE_HEAD, if that was chosen */
};
