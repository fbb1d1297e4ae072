/* A plan on disk. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "review/plan.h"

#define MAGIC "cordon-apply"
#define DRAFT_NAME "draft"
#define PLAN_BYTES ((size_t)2 << 30)

enum {
	PLAN_VERSION = 2
};

static const char *const phase_names[PHASES] = {"staging",   "removing",  "placing",
						"finishing", "recalling", "restoring"};

static void put_step(struct wire_writer *out, const struct step *step)
{
	wire_put_u8(out, (uint8_t)step->kind);
	wire_put_u32(out, step->stage);
	wire_put_u64(out, step->number);
	wire_put_u32(out, step->mode);
	wire_put_u32(out, step->expected.mode);
	wire_put_u64(out, step->expected.inode);
	wire_put_u64(out, step->expected.size);
	wire_put_u64(out, (uint64_t)step->expected.mtime.tv_sec);
	wire_put_u32(out, (uint32_t)step->expected.mtime.tv_nsec);
	wire_put_string(out, step->path);
	wire_put_string(out, step->fallback ? step->fallback : "");
	wire_put_u8(out, step->under_acl);
	wire_put_u64(out, step->order.time);
	wire_put_u64(out, step->order.serial);
}

static void get_step(struct wire_reader *in, uint32_t version, const struct plan *plan,
		     struct step *step)
{
	step->kind = wire_get_u8(in);
	step->stage = wire_get_u32(in);
	step->number = wire_get_u64(in);
	step->mode = wire_get_u32(in);
	step->expected.mode = wire_get_u32(in);
	step->expected.inode = wire_get_u64(in);
	step->expected.size = wire_get_u64(in);
	step->expected.mtime.tv_sec = (time_t)wire_get_u64(in);
	step->expected.mtime.tv_nsec = wire_get_u32(in);
	step->path = text_copy(wire_get_string(in));

	const char *fallback = wire_get_string(in);

	step->fallback = *fallback ? text_copy(fallback) : NULL;
	if (version >= 2) {
		step->under_acl = wire_get_u8(in);
		step->order.time = wire_get_u64(in);
		step->order.serial = wire_get_u64(in);
	}
	in->failed |=
		step->kind >= STEP_KINDS || step->path[0] != '/' ||
		((step->kind >= STEP_TAKE || step->number) && step->stage >= plan->stages.count);
}

static void put_plan(struct wire_writer *out, const struct plan *plan)
{
	wire_put_raw(out, MAGIC, strlen(MAGIC));
	wire_put_u32(out, PLAN_VERSION);
	wire_put_u8(out, plan->in_bulk);
	wire_put_string(out, plan->saved);
	wire_put_u32(out, (uint32_t)plan->stages.count);
	for (size_t i = 0; i < plan->stages.count; i++)
		wire_put_string(out, plan->stages.items[i]);
	wire_put_u64(out, plan->count);
	for_each_step(step, plan)
		put_step(out, step);
	if (!out->failed)
		wire_put_u64(out, hash_bytes(out->data, out->size, 0));
}

static int get_plan(const char *bytes, size_t size, struct plan *plan)
{
	struct wire_reader in = {.next = (const uint8_t *)bytes, .left = size};
	const void *magic = wire_get_raw(&in, strlen(MAGIC));
	uint32_t version = wire_get_u32(&in);

	if (in.failed || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return -EBADMSG;
	if (version > PLAN_VERSION)
		return -EPROTONOSUPPORT;
	plan->in_bulk = wire_get_u8(&in);
	plan->saved = text_copy(wire_get_string(&in));
	for (uint32_t left = wire_get_u32(&in); left > 0 && !in.failed; left--)
		text_list_add(&plan->stages, text_copy(wire_get_string(&in)));

	uint64_t count = wire_get_u64(&in);

	if (count > in.left / sizeof(uint64_t))
		return -EBADMSG;
	plan->steps = must_have(calloc(count + 1, sizeof(struct step)));
	while (plan->count < count && !in.failed)
		get_step(&in, version, plan, &plan->steps[plan->count++]);

	uint64_t checksum = hash_bytes(bytes, size - in.left, 0);

	return wire_get_u64(&in) == checksum && !in.failed && in.left == 0 ? 0 : -EBADMSG;
}

static int rename_plan(struct host_fd apply, const char *from, const char *to)
{
	return (int)checked(renameat(apply.raw, from, apply.raw, to));
}

int plan_store(const struct plan *plan, struct host_fd apply)
{
	scoped_writer out = {0};
	scoped_fd file = HOST_FD_NONE;

	put_plan(&out, plan);

	int err = out.failed
			  ? -ENOMEM
			  : host_fd_open_at(apply, DRAFT_NAME, O_WRONLY | O_CREAT | O_EXCL, &file);

	if (err == 0)
		err = host_fd_write_all(file, out.data, out.size);
	if (err == 0)
		err = (int)checked(fdatasync(file.raw));
	if (err == 0)
		err = rename_plan(apply, DRAFT_NAME, phase_names[PHASE_STAGING]);
	return err < 0 ? err : (int)checked(fsync(apply.raw));
}

int plan_enter(struct plan *plan, struct host_fd apply, enum phase phase)
{
	int err = rename_plan(apply, phase_names[plan->phase], phase_names[phase]);

	if (err < 0)
		return err;
	plan->phase = phase;
	return (int)checked(fsync(apply.raw));
}

int plan_advance(struct plan *plan, struct host_fd apply)
{
	return plan_enter(plan, apply, plan->phase + 1);
}

int plan_load(struct host_fd apply, struct plan *out)
{
	for (out->phase = 0; out->phase < PHASES; out->phase++) {
		scoped_fd file = HOST_FD_NONE;
		scoped_free char *bytes = NULL;
		ssize_t size = host_fd_open_at(apply, phase_names[out->phase], O_RDONLY, &file);

		if (size == -ENOENT)
			continue;
		if (size == 0)
			size = host_fd_read_all(file, PLAN_BYTES, &bytes);
		return size < 0 ? (int)size : get_plan(bytes, (size_t)size, out);
	}
	return -ENOENT;
}

void plan_free(struct plan *plan)
{
	for_each_step(step, plan) {
		free(step->path);
		free(step->fallback);
	}
	free(plan->steps);
	free(plan->saved);
	text_list_free(&plan->stages);
}
