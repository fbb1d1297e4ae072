/* --ask: destinations that wait for the operator's word. Each is asked about once, and in turn. */
#pragma once

#include "netstack-shim/egress/core/egress.h"
#include "policy/net/judge.h"

/*
 * Returns false if there will be no question. Otherwise `answered` is called later, when the rules
 * have changed or never will, and the destination is to be judged again.
 */
bool questions_ask(struct egress *egress, const char *program, struct net_destination destination,
		   void (*answered)(void *self), void *self);

void questions_answer(struct egress *egress, bool is_yes);
