/* The versions of the Arm architecture, as images name their variants. */
#pragma once

#include <sys/auxv.h>

#define NATIVE_VARIANTS "v8", "v8.1", "v8.2", "v8.3", "v8.4", "v8.5", "v9"

/* Levels are stored, so these differ from those of any other processor. */
enum {
	NATIVE_LOWEST_LEVEL = 80
};

/* The kernel tells no version, so each is known by features that it made mandatory. */
static inline int native_level(void)
{
	static const struct {
		unsigned long list;
		unsigned long features;
	} steps[] = {
		{AT_HWCAP, HWCAP_ATOMICS | HWCAP_ASIMDRDM | HWCAP_CRC32},
		{AT_HWCAP, HWCAP_DCPOP},
		{AT_HWCAP, HWCAP_JSCVT | HWCAP_FCMA | HWCAP_LRCPC},
		{AT_HWCAP, HWCAP_FLAGM | HWCAP_ILRCPC | HWCAP_ASIMDDP},
		{AT_HWCAP2, HWCAP2_FLAGM2 | HWCAP2_FRINT},
		{AT_HWCAP2, HWCAP2_SVE2},
	};
	unsigned met = 0;

	while (met < sizeof(steps) / sizeof(*steps) &&
	       (getauxval(steps[met].list) & steps[met].features) == steps[met].features)
		met++;
	return NATIVE_LOWEST_LEVEL + (int)met;
}
