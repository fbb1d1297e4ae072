#include "supervisor/plan.h"

#include "vfs/view_wire.h"

/* Above the 6 MiB of arguments and environment that Linux gives the launcher. */
enum {
	PLAN_LIMIT = 32 << 20
};

void plan_encode(const struct sandbox_plan *plan, struct wire_writer *out)
{
	view_encode(&plan->view, out);
	wire_put_string(out, plan->directory);
	wire_put_list(out, plan->argv);
	wire_put_list(out, plan->envp);
	wire_put_u32(out, plan->umask);
	wire_put_u8(out, plan->keep);
	wire_put_u8(out, plan->no_cache);
	wire_put_u8(out, host_fd_valid(plan->terminal));
}

int plan_receive(struct sandbox_plan *out)
{
	static char *bytes;
	scoped_fd file = {PLAN_FD};
	ssize_t size = host_fd_read_all(file, PLAN_LIMIT, &bytes);

	if (size < 0)
		return (int)size;

	struct wire_reader in = {.next = (const uint8_t *)bytes, .left = (size_t)size};

	view_decode(&in, &out->view);
	out->directory = wire_get_string(&in);
	out->argv = wire_get_list(&in);
	out->envp = wire_get_list(&in);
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
