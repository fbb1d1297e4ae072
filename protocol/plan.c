#include "protocol/plan.h"

#include <string.h>

/* Above the 6 MiB of arguments and environment that Linux gives the launcher. */
enum {
	PLAN_LIMIT = 32 << 20
};

static void get_deny_rule(struct wire_reader *in, struct deny_rule *rule)
{
	struct text_list *parts = &rule->glob.parts;

	rule->written = (char *)wire_get_string(in);
	rule->directory = (char *)wire_get_string(in);
	rule->pattern = (char *)wire_get_string(in);
	rule->glob.directories_only = wire_get_u8(in);
	rule->glob.folds_case = wire_get_u8(in);
	parts->items = wire_get_array(in, sizeof(char *), &parts->count);
	for (size_t i = 0; i < parts->count; i++)
		parts->items[i] = (char *)wire_get_string(in);
	in->failed |= rule->directory[0] != '/';
}

static void view_decode(struct wire_reader *in, struct view *view)
{
	struct view_part *parts = wire_get_array(in, sizeof(*parts), &view->count);

	view->parts = parts;
	for (size_t i = 0; i < view->count; i++) {
		parts[i].kind = wire_get_u8(in);
		parts[i].path = wire_get_string(in);
		parts[i].link = wire_get_string(in);
		parts[i].source = wire_get_string(in);
		parts[i].text = wire_get_bytes(in, &parts[i].size);
		if (parts[i].size == 0)
			parts[i].text = "";
		parts[i].mode = wire_get_u32(in) & 07777;
		parts[i].read_only = wire_get_u8(in);
		parts[i].is_decoy = wire_get_u8(in);
		in->failed |= parts[i].kind >= VIEW_KINDS;
	}
	view->state.device = wire_get_u64(in);
	view->state.inode = wire_get_u64(in);
	view->image = wire_get_string(in);
	if (!view->image[0])
		view->image = NULL;
	view->mounts = wire_get_string(in);
	view->mountinfo = wire_get_string(in);
	view->secret_names = wire_get_list(in);
	view->shares_files = wire_get_u8(in);
	view->deny_rules.items =
		wire_get_array(in, sizeof(struct deny_rule), &view->deny_rules.count);
	for (size_t i = 0; i < view->deny_rules.count; i++)
		get_deny_rule(in, &view->deny_rules.items[i]);
}

static void get_struct(struct wire_reader *in, void *out, size_t size)
{
	const void *bytes = wire_get_raw(in, size);

	if (bytes)
		memcpy(out, bytes, size);
}

static struct host_fd get_optional_fd(struct wire_reader *in, int number)
{
	scoped_fd fd = {number};

	return wire_get_u8(in) ? host_fd_move(&fd) : HOST_FD_NONE;
}

int view_receive(struct host_fd file, struct view *out)
{
	char *bytes = NULL;
	const ssize_t size = host_fd_read_all(file, PLAN_LIMIT, &bytes);

	if (size < 0)
		return (int)size;

	struct wire_reader in = {.next = (const uint8_t *)bytes, .left = (size_t)size};

	view_decode(&in, out);
	return in.failed ? -EBADMSG : 0;
}

int plan_receive(struct sandbox_plan *out)
{
	scoped_fd file = {PLAN_FD};
	ssize_t size = host_fd_read_all(file, PLAN_LIMIT, &out->bytes);

	if (size < 0)
		return (int)size;

	struct wire_reader in = {.next = (const uint8_t *)out->bytes, .left = (size_t)size};

	if (strcmp(wire_get_string(&in), CORDON_VERSION) != 0)
		return -EPROTONOSUPPORT;
	view_decode(&in, &out->view);
	get_struct(&in, &out->view.noted_names, sizeof(out->view.noted_names));
	out->directory = wire_get_string(&in);
	out->argv = wire_get_list(&in);
	out->envp = wire_get_list(&in);
	out->umask = wire_get_u32(&in);
	out->keep = wire_get_u8(&in);
	out->no_cache = wire_get_u8(&in);
	out->measures = wire_get_u8(&in);
	out->audits = wire_get_u8(&in);
	out->learns = wire_get_u8(&in);
	get_struct(&in, &out->limits, sizeof(out->limits));
	get_struct(&in, &out->trace, sizeof(out->trace));
	get_struct(&in, &out->cores, sizeof(out->cores));
	out->kernel_loses_answers = wire_get_u8(&in);
	out->terminal = get_optional_fd(&in, TERMINAL_FD);
	out->digests = get_optional_fd(&in, DIGESTS_FD);
	out->unwinder = get_optional_fd(&in, UNWINDER_FD);
	out->cgroup = get_optional_fd(&in, CGROUP_FD);
	out->scratch.raw = SCRATCH_FD;
	out->verdicts.raw = VERDICTS_FD;
	out->emulator.raw = EMULATOR_FD;
	out->uplink.raw = UPLINK_FD;
	for (int i = 0; i < 3; i++)
		out->stdio[i].raw = i;
	return in.failed ? -EBADMSG : 0;
}
