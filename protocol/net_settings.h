/* The network options as the operator wrote them. The egress process parses them for itself. */
#pragma once

#include "base/text.h"

enum {
	NET_MOST_VALUES = 4096, /* of one option */
	NET_MOST_PUBLISHED = 128,
	NET_MOST_SECRETS = 64,
	NET_VERB_SIZE = 64, /* with its NUL */
	SECRET_LONGEST = 8000,
};

struct net_settings {
	struct text_list allow;
	struct text_list deny;
	struct text_list muted;
	struct text_list hosts;
	struct text_list sockets;
	struct text_list publish;
	struct text_list http;
	struct text_list secrets;
	struct text_list secret_commands;
	struct text_list ca_files;
	bool ask;
	bool lacks_broker; /* the run has begun without it, and guests would not trust a later one
			    */
	bool learns; /* names are answered without a look-up, so that a refusal shows the port */
};
