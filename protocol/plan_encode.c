/* Writes a plan in the form of flat.h. Only the fields that are pointers need a line here. */
#include <sys/syscall.h>
#include <unistd.h>

#include "base/scoped.h"
#include "protocol/flat.h"
#include "protocol/meter.h"
#include "protocol/plan.h"

#define IN_VIEW(field) (at + offsetof(struct view, field))
#define IN_PART(field) (at + offsetof(struct view_part, field))
#define IN_RULE(field) (at + offsetof(struct deny_rule, field))
#define IN_PLAN(field) FLAT_ROOT(struct sandbox_plan, field)

/* The pattern travels parsed, so that the supervisor only matches it. */
static void put_deny_rule(struct flat *flat, size_t at, const struct deny_rule *rule)
{
	flat_put_string(flat, IN_RULE(written), rule->written);
	flat_put_string(flat, IN_RULE(directory), rule->directory);
	flat_put_string(flat, IN_RULE(pattern), rule->pattern);
	flat_put_list(flat, IN_RULE(glob.parts.items), rule->glob.parts.items);
}

static void put_frames(struct flat *flat, size_t slot, const uint32_t *frames)
{
	static const uint32_t none = 0;
	size_t count = 0;

	while (frames && frames[count])
		count++;
	flat_put(flat, slot, frames ? frames : &none, (count + 1) * sizeof(*frames));
}

static void put_part(struct flat *flat, size_t at, const struct view_part *part)
{
	const bool has_link = part->kind == VIEW_LINK || part->kind == VIEW_KERNEL_LINK;
	const bool has_text = part->kind == VIEW_FILE || part->kind == VIEW_KERNEL_TEXT;

	flat_put_string(flat, IN_PART(path), part->path);
	flat_put_string(flat, IN_PART(link), has_link ? part->link : "");
	flat_put_string(flat, IN_PART(source), part->kind == VIEW_HOME ? part->source : "");
	if (has_text && part->size)
		flat_put(flat, IN_PART(text), part->text, part->size);
	else
		flat_put_string(flat, IN_PART(text), has_text ? part->text : "");
}

static void put_view(struct flat *flat, size_t at, const struct view *view)
{
	const struct deny_rules *denied = &view->deny_rules;
	const size_t parts =
		flat_put(flat, IN_VIEW(parts), view->parts, view->count * sizeof(*view->parts));
	const size_t rules = flat_put(flat, IN_VIEW(deny_rules.items), denied->items,
				      denied->count * sizeof(*denied->items));

	for (size_t i = 0; i < view->count; i++)
		put_part(flat, parts + i * sizeof(*view->parts), &view->parts[i]);
	for (size_t i = 0; i < denied->count; i++)
		put_deny_rule(flat, rules + i * sizeof(*denied->items), &denied->items[i]);
	flat_put_list(flat, IN_VIEW(candidates.patterns), view->candidates.patterns);
	flat_put_string(flat, IN_VIEW(image), view->image);
	flat_put(flat, IN_VIEW(image_owners), view->image_owners,
		 view->image_owner_count * sizeof(*view->image_owners));

	const size_t files = flat_put(flat, IN_VIEW(task_files), view->task_files,
				      view->task_file_count * sizeof(struct task_file));

	for (size_t i = 0; i < view->task_file_count; i++)
		flat_put_string(flat,
				files + i * sizeof(struct task_file) +
					offsetof(struct task_file, text),
				view->task_files[i].text);
}

int view_seal(const struct view *view, struct host_fd *out)
{
	struct flat flat = flat_begin(view, sizeof(*view));

	put_view(&flat, sizeof(struct flat_header), view);
	return flat_seal(&flat, "cordon-view", out);
}

int plan_seal(const struct sandbox_plan *plan, struct host_fd *out)
{
	struct sandbox_plan whole = *plan;
	scoped_free struct credentials *first = credentials_make_first(plan->root);
	scoped_writer filter = {0};

	/* See supervisor/credentials/credentials.h. */
	if (plan->root || (geteuid() == 0 && plan->narrowing.calls[SYS_seccomp].fate))
		narrowing_serve_ids(&whole.narrowing);
	narrowing_encode_filter(&whole.narrowing, &filter);
	if (plan->limits.memory)
		meter_encode_filter(&filter);
	wire_put_raw(&filter, embedded_guest_filter.bytes, embedded_guest_filter.size);
	if (filter.failed || !first)
		return -ENOMEM;
	whole.guest_filter.size = filter.size;
	whole.supervisor_filter.size = embedded_supervisor_filter.size;

	struct flat flat = flat_begin(&whole, sizeof(whole));

	flat_put(&flat, IN_PLAN(guest_filter.bytes), filter.data, filter.size);
	flat_put(&flat, IN_PLAN(supervisor_filter.bytes), embedded_supervisor_filter.bytes,
		 embedded_supervisor_filter.size);
	flat_put(&flat, IN_PLAN(credentials), first, credentials_size(first));
	put_frames(&flat, IN_PLAN(frozen_frames), plan->frozen_frames);
	put_view(&flat, IN_PLAN(view), &plan->view);
	flat_put_string(&flat, IN_PLAN(directory), plan->directory);
	flat_put_list(&flat, IN_PLAN(argv), plan->argv);
	flat_put_list(&flat, IN_PLAN(envp), plan->envp);
	return flat_seal(&flat, "cordon-plan", out);
}
