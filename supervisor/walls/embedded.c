#include "supervisor/walls/embedded.h"

#include <sys/mman.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10
#endif

#define EMBED(name, file)                                                       \
	__asm__(".pushsection .rodata\n"                                        \
		".balign 8\n" #name "_start:\n"                                 \
		".incbin \"" file "\"\n" #name "_end:\n"                        \
		".popsection\n");                                               \
	extern const char name##_start[] __attribute__((visibility("hidden"))); \
	extern const char name##_end[] __attribute__((visibility("hidden")))

EMBED(loader, "loader.elf");
EMBED(guest_filter, "guest.bpf");
EMBED(supervisor_filter, "supervisor.bpf");

size_t embedded_loader_size(void)
{
	return (size_t)(loader_end - loader_start);
}

int embedded_open_loader(struct host_fd *out)
{
	size_t size = embedded_loader_size();
	int err = host_fd_sealed("cordon-loader", MFD_EXEC, loader_start, size, out);

	/* Before Linux 6.3 there is no such flag, and every memfd is executable. */
	return err == -EINVAL ? host_fd_sealed("cordon-loader", 0, loader_start, size, out) : err;
}

static struct sock_fprog program_between(const char *start, const char *end)
{
	return (struct sock_fprog){
		(unsigned short)((size_t)(end - start) / sizeof(struct sock_filter)),
		(struct sock_filter *)start};
}

struct sock_fprog embedded_guest_filter(void)
{
	return program_between(guest_filter_start, guest_filter_end);
}

struct sock_fprog embedded_supervisor_filter(void)
{
	return program_between(supervisor_filter_start, supervisor_filter_end);
}
