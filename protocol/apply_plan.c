#include "protocol/apply_plan.h"

#include <errno.h>
#include <string.h>

#include "base/hash.h"

#define MAGIC "cordon-apply"

enum {
	PLAN_VERSION = 2
};

struct step *plan_add(struct plan *plan, enum step_kind kind, const char *path)
{
	if (!vector_push(plan, (struct step){.kind = kind, .path = text_copy(path)}))
		must_have(NULL);
	return &plan->items[plan->count - 1];
}

void source_free(struct source *source)
{
	free(source->path);
	free(source->text);
}

void plan_free(struct plan *plan)
{
	for_each_step(step, plan) {
		free(step->path);
		source_free(&step->source);
		free(step->twin);
		free(step->model_file);
		free(step->model_directory);
		free(step->old_value);
		free(step->fallback);
		free(step->head);
		free(step->git_dir);
	}
	free(plan->items);
	text_list_free(&plan->grounds);
	free(plan->summary);
	text_list_free(&plan->merges);
	text_list_free(&plan->stages);
	free(plan->saved);
	free(plan->sandbox);
	free(plan->target);
	free(plan->undoes);
	*plan = (struct plan){0};
}

void wire_put_optional(struct wire_writer *out, const char *text)
{
	wire_put_u8(out, text != NULL);
	if (text)
		wire_put_string(out, text);
}

char *wire_get_optional(struct wire_reader *in)
{
	return wire_get_u8(in) ? text_copy(wire_get_string(in)) : NULL;
}

void wire_get_texts(struct wire_reader *in, struct text_list *out)
{
	for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--)
		text_list_add(out, text_copy(wire_get_string(in)));
}

static void put_time(struct wire_writer *out, struct timespec time)
{
	wire_put_u64(out, (uint64_t)time.tv_sec);
	wire_put_u32(out, (uint32_t)time.tv_nsec);
}

static struct timespec get_time(struct wire_reader *in)
{
	const time_t seconds = (time_t)wire_get_u64(in);

	return (struct timespec){seconds, wire_get_u32(in)};
}

static void put_identity(struct wire_writer *out, const struct identity *identity)
{
	wire_put_u32(out, identity->mode);
	wire_put_u64(out, identity->inode);
	wire_put_u64(out, identity->size);
	put_time(out, identity->mtime);
}

static void get_identity(struct wire_reader *in, struct identity *out)
{
	out->mode = wire_get_u32(in);
	out->inode = wire_get_u64(in);
	out->size = wire_get_u64(in);
	out->mtime = get_time(in);
}

void source_encode(const struct source *source, struct wire_writer *out)
{
	wire_put_u32(out, source->mode);
	wire_put_u64(out, source->size);
	put_time(out, source->mtime);
	wire_put_optional(out, source->path);
	wire_put_optional(out, source->text);
}

struct source source_decode(struct wire_reader *in)
{
	struct source source = {.mode = wire_get_u32(in)};

	source.size = wire_get_u64(in);
	source.mtime = get_time(in);
	source.path = wire_get_optional(in);
	source.text = wire_get_optional(in);
	return source;
}

static void put_step(struct wire_writer *out, const struct step *step)
{
	wire_put_u8(out, (uint8_t)step->kind);
	wire_put_u32(out, step->stage);
	wire_put_u64(out, step->number);
	wire_put_u32(out, step->mode);
	put_identity(out, &step->expected);
	wire_put_string(out, step->path);
	wire_put_string(out, step->fallback ? step->fallback : "");

	wire_put_u64(out, step->order.time);
	wire_put_u64(out, step->order.serial);
	source_encode(&step->source, out);
	wire_put_u64(out, step->link_group);
	wire_put_optional(out, step->twin);
	wire_put_optional(out, step->model_file);
	wire_put_optional(out, step->model_directory);
	wire_put_u8(out, step->saves);
	wire_put_optional(out, step->old_value);
	wire_put_optional(out, step->head);
	wire_put_u8(out, step->under_acl);
	wire_put_u8(out, step->had_other_names);
	wire_put_u8(out, step->role);
	wire_put_optional(out, step->git_dir);
	put_identity(out, &step->arrived);
	wire_put_u64(out, step->fingerprint);
}

static void get_step_of_version_1(struct wire_reader *in, struct step *step)
{
	step->kind = wire_get_u8(in);
	step->stage = wire_get_u32(in);
	step->number = wire_get_u64(in);
	step->mode = wire_get_u32(in);
	get_identity(in, &step->expected);
	text_replace(&step->path, text_copy(wire_get_string(in)));

	const char *fallback = wire_get_string(in);

	step->fallback = *fallback ? text_copy(fallback) : NULL;
	in->failed |= step->kind >= STEP_KINDS || step->path[0] != '/';
}

static void get_rest_of_step(struct wire_reader *in, struct step *step)
{
	step->order.time = wire_get_u64(in);
	step->order.serial = wire_get_u64(in);
	step->source = source_decode(in);
	step->link_group = wire_get_u64(in);
	step->twin = wire_get_optional(in);
	step->model_file = wire_get_optional(in);
	step->model_directory = wire_get_optional(in);
	step->saves = wire_get_u8(in);
	step->old_value = wire_get_optional(in);
	step->head = wire_get_optional(in);
	step->under_acl = wire_get_u8(in);
	step->had_other_names = wire_get_u8(in);
	step->role = wire_get_u8(in);
	step->git_dir = wire_get_optional(in);
	get_identity(in, &step->arrived);
	step->fingerprint = wire_get_u64(in);
}

void apply_plan_encode(const struct plan *plan, struct wire_writer *out)
{
	const size_t start = out->size;

	wire_put_raw(out, MAGIC, strlen(MAGIC));
	wire_put_u32(out, PLAN_VERSION);
	wire_put_u8(out, plan->in_bulk);
	wire_put_string(out, plan->saved ? plan->saved : "");
	wire_put_list(out, plan->stages.items);
	wire_put_list(out, plan->grounds.items);
	wire_put_optional(out, plan->summary);
	wire_put_list(out, plan->merges.items);
	wire_put_optional(out, plan->sandbox);
	wire_put_optional(out, plan->target);
	wire_put_optional(out, plan->undoes);
	wire_put_u64(out, plan->count);
	for_each_step(step, plan)
		put_step(out, step);
	if (!out->failed)
		wire_put_u64(out, hash_bytes(out->data + start, out->size - start, 0));
}

static void get_head(struct wire_reader *in, uint32_t version, struct plan *plan)
{
	plan->in_bulk = wire_get_u8(in);
	plan->saved = text_copy(wire_get_string(in));
	wire_get_texts(in, &plan->stages);
	if (version < 2)
		return;
	wire_get_texts(in, &plan->grounds);
	plan->summary = wire_get_optional(in);
	wire_get_texts(in, &plan->merges);
	plan->sandbox = wire_get_optional(in);
	plan->target = wire_get_optional(in);
	plan->undoes = wire_get_optional(in);
}

/* In version 1, a removal needed no stage. */
static bool has_its_stage(const struct plan *plan, uint32_t version, const struct step *step)
{
	if (step->kind == STEP_DIRECTORY && !step->number)
		return true;
	return version < 2 ? step->kind == STEP_REMOVE || step->stage < plan->stages.count
			   : step->stage < plan->grounds.count;
}

int apply_plan_decode(const void *bytes, size_t size, struct plan *out)
{
	struct wire_reader in = {.next = bytes, .left = size};
	const void *magic = wire_get_raw(&in, strlen(MAGIC));
	const uint32_t version = wire_get_u32(&in);

	if (in.failed || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return -EBADMSG;
	if (version > PLAN_VERSION)
		return -EPROTONOSUPPORT;
	get_head(&in, version, out);
	for (uint64_t left = wire_get_u64(&in); left > 0 && !in.failed; left--) {
		struct step *step = plan_add(out, STEP_DIRECTORY, "");

		get_step_of_version_1(&in, step);
		if (version >= 2)
			get_rest_of_step(&in, step);
		in.failed |= !has_its_stage(out, version, step);
	}

	const uint64_t checksum = hash_bytes(bytes, size - in.left, 0);

	return wire_get_u64(&in) == checksum && !in.failed && in.left == 0 ? 0 : -EBADMSG;
}
