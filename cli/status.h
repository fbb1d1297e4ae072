/* The exit statuses that are cordon's own. They follow timeout(1), env(1) and the shell. */
#pragma once

enum {
	STATUS_TIMEOUT = 124,
	STATUS_FAILED = 125,
	STATUS_CANNOT_EXECUTE = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
};
