/* For the probes of --root. With no sandbox, these change nothing but a file of the probe's own. */
#pragma once

#include "selftest/common/brief.h"

/*
 * Becomes another user, and starts the probe anew as a set-id program of root's. There the attack's
 * brief has `is_again`. Returns whether this is that second start, or there is no faked root.
 */
bool regain_root(const struct brief *brief);
