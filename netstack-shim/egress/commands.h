/* Carries out the commands that the launcher sends while this process runs. */
#pragma once

#include "netstack-shim/egress/core/egress.h"

void commands_listen(struct egress *egress);
