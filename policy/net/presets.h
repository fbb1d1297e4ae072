/* The hosts that each ecosystem's tools need. */
#pragma once

struct net_preset {
	const char *name;      /* with its @ */
	const char *rules[16]; /* NULL follows the last */
	/* An HTTP rule, or NULL, for a bucket at a server that holds anybody's. */
	const char *bucket;
};

/* Ends with a zeroed row. */
extern const struct net_preset net_presets[];

const struct net_preset *net_preset_find(const char *name);
