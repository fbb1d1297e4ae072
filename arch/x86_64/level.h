/* The microarchitecture levels of the x86-64 psABI, which images call variants v1 to v4. */
#pragma once

#ifdef CORDON_SANITIZED
/* glibc 2.36 tests a register's top bit with a signed shift, which the sanitizer would stop. */
__attribute__((no_sanitize("shift"))) static inline _Bool x86_cpu_active(unsigned int);
#endif

#include <sys/platform/x86.h>

#define NATIVE_VARIANTS "v1", "v2", "v3", "v4"

enum {
	NATIVE_LOWEST_LEVEL = 1
};

/* glibc's "active" also means that the kernel saves the registers that a feature needs. */
static inline int native_level(void)
{
	if (!(CPU_FEATURE_ACTIVE(CMPXCHG16B) && CPU_FEATURE_ACTIVE(LAHF64_SAHF64) &&
	      CPU_FEATURE_ACTIVE(POPCNT) && CPU_FEATURE_ACTIVE(SSE3) && CPU_FEATURE_ACTIVE(SSSE3) &&
	      CPU_FEATURE_ACTIVE(SSE4_1) && CPU_FEATURE_ACTIVE(SSE4_2)))
		return 1;
	if (!(CPU_FEATURE_ACTIVE(AVX) && CPU_FEATURE_ACTIVE(AVX2) && CPU_FEATURE_ACTIVE(BMI1) &&
	      CPU_FEATURE_ACTIVE(BMI2) && CPU_FEATURE_ACTIVE(F16C) && CPU_FEATURE_ACTIVE(FMA) &&
	      CPU_FEATURE_ACTIVE(LZCNT) && CPU_FEATURE_ACTIVE(MOVBE)))
		return 2;
	if (!(CPU_FEATURE_ACTIVE(AVX512F) && CPU_FEATURE_ACTIVE(AVX512BW) &&
	      CPU_FEATURE_ACTIVE(AVX512CD) && CPU_FEATURE_ACTIVE(AVX512DQ) &&
	      CPU_FEATURE_ACTIVE(AVX512VL)))
		return 3;
	return 4;
}
