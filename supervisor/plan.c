#include "supervisor/plan.h"

#include <stdlib.h>

/* Above the 6 MiB of arguments and environment that Linux gives the launcher. */
enum {
	PLAN_LIMIT = 32 << 20
};

static void put_list(struct wire_writer *out, char *const *list)
{
	uint32_t count = 0;

	while (list[count])
		count++;
	wire_put_u32(out, count);
	for (uint32_t i = 0; i < count; i++)
		wire_put_string(out, list[i]);
}

void plan_encode(const struct sandbox_plan *plan, struct wire_writer *out)
{
	wire_put_u32(out, (uint32_t)plan->view.count);
	for (size_t i = 0; i < plan->view.count; i++) {
		const struct view_part *part = &plan->view.parts[i];

		wire_put_u8(out, (uint8_t)part->kind);
		wire_put_string(out, part->path);
		wire_put_string(out, part->kind == VIEW_LINK ? part->link : "");
		wire_put_string(out, part->kind == VIEW_HOME ? part->source : "");
		wire_put_string(out, part->kind == VIEW_FILE ? part->text : "");
		wire_put_u32(out, part->mode);
		wire_put_u8(out, part->read_only);
	}
	wire_put_u64(out, plan->view.state.device);
	wire_put_u64(out, plan->view.state.inode);
	wire_put_string(out, plan->directory);
	put_list(out, plan->argv);
	put_list(out, plan->envp);
	wire_put_u32(out, plan->umask);
	wire_put_u8(out, plan->keep);
	wire_put_u8(out, plan->no_cache);
	wire_put_u8(out, host_fd_valid(plan->terminal));
}

/* Has room for one more, which is zero. */
static void *get_array(struct wire_reader *in, size_t element_size, size_t *count)
{
	size_t stated = wire_get_u32(in);
	void *array = stated <= in->left ? calloc(stated + 1, element_size) : NULL;

	in->failed |= !array;
	*count = array ? stated : 0;
	return array;
}

static char *const *get_list(struct wire_reader *in)
{
	size_t count;
	const char **list = get_array(in, sizeof(char *), &count);

	for (size_t i = 0; i < count; i++)
		list[i] = wire_get_string(in);
	return (char *const *)list;
}

static void get_view(struct wire_reader *in, struct view *view)
{
	struct view_part *parts = get_array(in, sizeof(*parts), &view->count);

	view->parts = parts;
	for (size_t i = 0; i < view->count; i++) {
		parts[i].kind = wire_get_u8(in);
		parts[i].path = wire_get_string(in);
		parts[i].link = wire_get_string(in);
		parts[i].source = wire_get_string(in);
		parts[i].text = wire_get_string(in);
		parts[i].mode = wire_get_u32(in) & 07777;
		parts[i].read_only = wire_get_u8(in);
		in->failed |= parts[i].kind >= VIEW_KINDS;
	}
	view->state.device = wire_get_u64(in);
	view->state.inode = wire_get_u64(in);
}

int plan_receive(struct sandbox_plan *out)
{
	static char *bytes;
	scoped_fd file = {PLAN_FD};
	ssize_t size = host_fd_read_all(file, PLAN_LIMIT, &bytes);

	if (size < 0)
		return (int)size;

	struct wire_reader in = {.next = (const uint8_t *)bytes, .left = (size_t)size};

	get_view(&in, &out->view);
	out->directory = wire_get_string(&in);
	out->argv = get_list(&in);
	out->envp = get_list(&in);
	out->umask = wire_get_u32(&in);
	out->keep = wire_get_u8(&in);
	out->no_cache = wire_get_u8(&in);
	out->terminal = wire_get_u8(&in) ? (struct host_fd){TERMINAL_FD} : HOST_FD_NONE;
	out->scratch.raw = SCRATCH_FD;
	out->uplink.raw = UPLINK_FD;
	for (int i = 0; i < 3; i++)
		out->stdio[i].raw = i;
	return in.failed || !out->argv[0] ? -EBADMSG : 0;
}
