/* What the launcher tells this process while it runs. */
#pragma once

#include "netstack-shim/egress/core/egress.h"

void orders_listen(struct egress *egress);
