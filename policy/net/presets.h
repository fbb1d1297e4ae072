/* The hosts that each ecosystem's tools need. */
#pragma once

struct net_preset {
	const char *name;     /* with its @ */
	const char *rules[8]; /* NULL follows the last */
};

/* Ends with a zeroed row. */
extern const struct net_preset net_presets[];
