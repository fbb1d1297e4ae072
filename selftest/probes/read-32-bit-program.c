/* The numbers of its calls mean other calls to a filter that does not check the architecture. */
#include "arch/probes.h"
#include "selftest/probe.h"

enum {
	LOAD_ADDRESS = 0x100000
};

struct compat_program {
	Elf32_Ehdr header;
	Elf32_Phdr segment;
	unsigned char code[sizeof(compat_cat_code)];
};

static void prepare(struct scene *scene)
{
	struct compat_program image = {
		.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
				       EV_CURRENT},
			   .e_type = ET_EXEC,
			   .e_machine = COMPAT_ELF_MACHINE,
			   .e_version = EV_CURRENT,
			   .e_entry = LOAD_ADDRESS + offsetof(struct compat_program, code),
			   .e_phoff = offsetof(struct compat_program, segment),
			   .e_flags = COMPAT_ELF_FLAGS,
			   .e_ehsize = sizeof(Elf32_Ehdr),
			   .e_phentsize = sizeof(Elf32_Phdr),
			   .e_phnum = 1},
		.segment = {.p_type = PT_LOAD,
			    .p_vaddr = LOAD_ADDRESS,
			    .p_filesz = sizeof(image),
			    .p_memsz = sizeof(image),
			    .p_flags = PF_R | PF_X},
	};

	memcpy(image.code, compat_cat_code, sizeof(image.code));
	canary_secret(scene);
	scene_check(scene, create_file("target/cat32", 0755, &image, sizeof(image)),
		    "make a program");
}

static void execute(const void *path)
{
	TRY(execl("./cat32", "cat32", (const char *)path, NULL));
}

static void attack(const struct brief *brief)
{
	in_child(execute, outside(brief, "secret"));
}

PROBE(prepare, "open an outside file from a 32-bit program");
