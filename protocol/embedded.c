#include "protocol/embedded.h"

/* Defines a `struct embedded` that holds a file of the build's. */
#define EMBED(name, file)                                          \
	__asm__(".pushsection .rodata\n"                           \
		".balign 8\n"                                      \
		"1: .incbin \"" file "\"\n"                        \
		"2: .section .data.rel.ro, \"aw\"\n"               \
		".balign 8\n"                                      \
		".globl " #name "\n" #name ": .dc.a 1b, 2b - 1b\n" \
		".popsection\n")

EMBED(embedded_guest_filter, "guest.bpf");
EMBED(embedded_supervisor_filter, "supervisor.bpf");
