#include "protocol/egress.h"

#include <stdio.h>
#include <string.h>

enum {
	PLAN_LIMIT = 32 << 20
};

static void put_list(struct wire_writer *out, const struct text_list *list)
{
	wire_put_u32(out, (uint32_t)list->count);
	for (size_t i = 0; i < list->count; i++)
		wire_put_string(out, list->items[i]);
}

static void put_broker(const struct egress_plan *plan, struct wire_writer *out)
{
	put_list(out, &plan->settings.http);
	put_list(out, &plan->settings.secrets);
	put_list(out, &plan->settings.secret_commands);
	put_list(out, &plan->settings.ca_files);
	put_list(out, &plan->further_roots);
	wire_put_string(out, plan->system_roots ? plan->system_roots : "");
	wire_put_string(out, plan->host_roots ? plan->host_roots : "");
	put_list(out, &plan->placeholders);
	put_list(out, &plan->values);
}

void egress_plan_encode(const struct egress_plan *plan, struct wire_writer *out)
{
	wire_put_string(out, CORDON_VERSION);
	put_list(out, &plan->settings.allow);
	put_list(out, &plan->settings.deny);
	put_list(out, &plan->settings.muted);
	put_list(out, &plan->settings.hosts);
	put_list(out, &plan->settings.sockets);
	wire_put_u8(out, plan->settings.learns);
	wire_put_u8(out, plan->settings.ask);
	wire_put_u8(out, plan->settings.lacks_broker);
	wire_put_u8(out, plan->is_audited);
	put_list(out, &plan->decoy_marks);
	wire_put_u64(out, plan->first_number);
	put_broker(plan, out);
	wire_put_string(out, plan->proxy);
	wire_put_string(out, plan->no_proxy);
	wire_put_u32(out, (uint32_t)plan->listener_count);
	for (size_t i = 0; i < plan->listener_count; i++)
		wire_put_u32(out, plan->guest_ports[i]);
}

static void get_list(struct wire_reader *in, struct text_list *list)
{
	for (uint32_t left = wire_get_u32(in); left > 0 && !in->failed; left--)
		text_list_add(list, text_copy(wire_get_string(in)));
}

static void get_broker(struct wire_reader *in, struct egress_plan *plan)
{
	get_list(in, &plan->settings.http);
	get_list(in, &plan->settings.secrets);
	get_list(in, &plan->settings.secret_commands);
	get_list(in, &plan->settings.ca_files);
	get_list(in, &plan->further_roots);
	plan->system_roots = wire_get_string(in);
	plan->host_roots = wire_get_string(in);
	get_list(in, &plan->placeholders);
	get_list(in, &plan->values);
}

int egress_plan_receive(struct egress_plan *out)
{
	static char *bytes;
	scoped_fd file = {EGRESS_PLAN_FD};
	const ssize_t size = host_fd_read_all(file, PLAN_LIMIT, &bytes);

	if (size < 0)
		return (int)size;

	struct wire_reader in = {.next = (const uint8_t *)bytes, .left = (size_t)size};

	if (!text_equal(wire_get_string(&in), CORDON_VERSION))
		return -EPROTONOSUPPORT;
	get_list(&in, &out->settings.allow);
	get_list(&in, &out->settings.deny);
	get_list(&in, &out->settings.muted);
	get_list(&in, &out->settings.hosts);
	get_list(&in, &out->settings.sockets);
	out->settings.learns = wire_get_u8(&in);
	out->settings.ask = wire_get_u8(&in);
	out->settings.lacks_broker = wire_get_u8(&in);
	out->is_audited = wire_get_u8(&in);
	get_list(&in, &out->decoy_marks);
	out->first_number = wire_get_u64(&in);
	get_broker(&in, out);
	out->proxy = wire_get_string(&in);
	out->no_proxy = wire_get_string(&in);
	out->listener_count = wire_get_u32(&in);
	if (out->listener_count > EGRESS_MOST_LISTENERS)
		return -EBADMSG;
	for (size_t i = 0; i < out->listener_count; i++)
		out->guest_ports[i] = (uint16_t)wire_get_u32(&in);
	return in.failed ? -EBADMSG : 0;
}

void egress_set_text(char *field, size_t size, const char *text)
{
	snprintf(field, size, "%s", text ? text : "");
}

void egress_event_set_sender(struct egress_event *event, const struct sender *sender)
{
	event->pid = sender->pid;
	EGRESS_SET(event->program, sender->program);
}

void egress_event_set_path(struct egress_event *event, const char *target)
{
	EGRESS_SET(event->path, target);
	*strchrnul(event->path, '?') = '\0';
}
