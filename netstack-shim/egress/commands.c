#include "netstack-shim/egress/commands.h"

#include <string.h>

#include "base/seqpacket.h"
#include "netstack-shim/egress/broker/broker.h"
#include "netstack-shim/egress/broker/vault.h"
#include "netstack-shim/egress/core/channel.h"
#include "netstack-shim/egress/core/report.h"
#include "netstack-shim/egress/questions.h"
#include "netstack-shim/egress/relay/publish.h"
#include "policy/net/http_rules.h"

static void allow(struct egress *egress, const char *rule)
{
	struct text_list *texts = &egress->plan.settings.allow;

	text_list_add(texts, text_copy(rule));
	net_rules_allow(&egress->rules, texts->items[texts->count - 1]);
}

static void allow_http(struct egress *egress, const char *rule)
{
	struct text_list *texts = &egress->plan.settings.http;

	text_list_add(texts, text_copy(rule));
	http_rules_add(&egress->rules, texts->items[texts->count - 1]);
}

static void carry_out(struct egress *egress, const struct egress_order *order,
		      struct passed_fds *fds)
{
	switch (order->kind) {
	case EGRESS_ORDER_ALLOW:
		allow(egress, order->text);
		report_event(&(struct egress_event){.kind = EGRESS_DONE});
		break;
	case EGRESS_ORDER_ALLOW_HTTP:
		allow_http(egress, order->text);
		report_event(&(struct egress_event){.kind = EGRESS_DONE});
		break;
	case EGRESS_ORDER_PUBLISH:
		if (fds->count > 0)
			publish_add(egress, &fds->items[0], (uint16_t)order->id);
		report_event(&(struct egress_event){.kind = EGRESS_DONE});
		break;
	case EGRESS_ORDER_RETIRE:
		channel_retire(egress);
		publish_stop(egress);
		report_event(&(struct egress_event){.kind = EGRESS_DONE});
		break;
	case EGRESS_ORDER_ANSWER:
		questions_answer(egress, order->is_yes);
		break;
	case EGRESS_ORDER_MINTED:
		if (egress->broker)
			vault_receive(egress->broker->vault, order);
		break;
	}
}

static void on_command(evutil_socket_t fd, short what, void *self)
{
	struct egress *egress = self;
	struct egress_order order;
	scoped_passed_fds fds = {0};
	const ssize_t size =
		seqpacket_receive((struct host_fd){fd}, &order, sizeof(order), &fds, MSG_DONTWAIT);

	(void)what;
	if (size == sizeof(order))
		carry_out(egress, &order, &fds);
	else if (size != -EAGAIN)
		event_base_loopbreak(egress->loop);
	explicit_bzero(&order, sizeof(order));
}

void commands_listen(struct egress *egress)
{
	event_add(must_have(event_new(egress->loop, EGRESS_EVENTS_FD, EV_READ | EV_PERSIST,
				      on_command, egress)),
		  NULL);
}
