/* The launcher's half of plan.h, which the supervisor does not link. */
#include "protocol/plan.h"

#include <stdlib.h>

/* The patterns travel parsed, so that the supervisor only matches them. */
static void put_deny_rules(const struct deny_rules *rules, struct wire_writer *out)
{
	wire_put_u32(out, (uint32_t)rules->count);
	for (size_t i = 0; i < rules->count; i++) {
		const struct deny_rule *rule = &rules->items[i];

		wire_put_string(out, rule->written);
		wire_put_string(out, rule->directory);
		wire_put_string(out, rule->pattern);
		wire_put_u8(out, rule->glob.directories_only);
		wire_put_u8(out, rule->glob.folds_case);
		wire_put_list(out, rule->glob.parts.items);
	}
}

void view_encode(const struct view *view, struct wire_writer *out)
{
	wire_put_u32(out, (uint32_t)view->count);
	for (size_t i = 0; i < view->count; i++) {
		const struct view_part *part = &view->parts[i];
		const bool has_text = part->kind == VIEW_FILE || part->kind == VIEW_KERNEL_TEXT;

		wire_put_u8(out, (uint8_t)part->kind);
		wire_put_string(out, part->path);
		wire_put_string(out, part->kind == VIEW_LINK || part->kind == VIEW_KERNEL_LINK
					     ? part->link
					     : "");
		wire_put_string(out, part->kind == VIEW_HOME ? part->source : "");
		wire_put_bytes(out, has_text ? part->text : "",
			       has_text ? view_file_size(part) : 0);
		wire_put_u32(out, part->mode);
		wire_put_u8(out, part->read_only);
		wire_put_u8(out, part->is_decoy);
	}
	wire_put_u64(out, view->state.device);
	wire_put_u64(out, view->state.inode);
	wire_put_string(out, view->image ? view->image : "");
	wire_put_string(out, view->mounts);
	wire_put_string(out, view->mountinfo);
	wire_put_list(out, view->secret_names);
	wire_put_u8(out, view->shares_files);
	put_deny_rules(&view->deny_rules, out);
}

void plan_encode(const struct sandbox_plan *plan, struct wire_writer *out)
{
	const struct view view = view_complete(&plan->view);

	wire_put_string(out, CORDON_VERSION);
	view_encode(&view, out);
	free((void *)view.parts);
	wire_put_raw(out, &view.noted_names, sizeof(view.noted_names));
	wire_put_string(out, plan->directory);
	wire_put_list(out, plan->argv);
	wire_put_list(out, plan->envp);
	wire_put_u32(out, plan->umask);
	wire_put_u8(out, plan->keep);
	wire_put_u8(out, plan->no_cache);
	wire_put_u8(out, plan->measures);
	wire_put_u8(out, plan->audits);
	wire_put_u8(out, plan->learns);
	wire_put_raw(out, &plan->limits, sizeof(plan->limits));
	wire_put_raw(out, &plan->trace, sizeof(plan->trace));
	wire_put_raw(out, &plan->cores, sizeof(plan->cores));
	wire_put_u8(out, plan->kernel_loses_answers);
	wire_put_u8(out, host_fd_valid(plan->terminal));
	wire_put_u8(out, host_fd_valid(plan->digests));
	wire_put_u8(out, host_fd_valid(plan->unwinder));
	wire_put_u8(out, host_fd_valid(plan->cgroup));
}
