#include "coredump/notes.h"

#include <stdio.h>
#include <string.h>
#include <sys/procfs.h>
#include <unistd.h>

static void pad(struct wire_writer *out)
{
	wire_reserve(out, -out->size % sizeof(uint32_t));
}

static void put_note(struct wire_writer *out, uint32_t type, const void *content, size_t size)
{
	const bool is_of_linux = type > NT_AUXV && type != NT_SIGINFO && type != NT_FILE;
	const char *owner = is_of_linux ? "LINUX" : "CORE";

	wire_put_u32(out, (uint32_t)strlen(owner) + 1);
	wire_put_u32(out, (uint32_t)size);
	wire_put_u32(out, type);
	wire_put_raw(out, owner, strlen(owner) + 1);
	pad(out);
	wire_put_raw(out, content, size);
	pad(out);
}

static void put_status(const struct process *process, const struct thread *thread,
		       struct wire_writer *out)
{
	struct elf_prstatus status;

	memset(&status, 0, sizeof(status));
	status.pr_info.si_signo = process->crash.signal.si_signo;
	status.pr_cursig = (short)process->crash.signal.si_signo;
	status.pr_pid = thread->tid;
	status.pr_fpvalid = thread->sets[1].left > 0;
	memcpy(&status.pr_reg, &thread->registers, sizeof(status.pr_reg));
	put_note(out, NT_PRSTATUS, &status, sizeof(status));
}

static void put_command(const struct process *process, struct wire_writer *out)
{
	struct elf_prpsinfo info;

	memset(&info, 0, sizeof(info));
	info.pr_sname = 'R';
	info.pr_pid = process->crash.pid;
	snprintf(info.pr_fname, sizeof(info.pr_fname), "%s", process->name);

	const ssize_t size =
		read(crash_fd(CRASH_ARGUMENTS_FD).raw, info.pr_psargs, sizeof(info.pr_psargs) - 1);

	/* gdb prints this as it is, so it must hold nothing that a terminal would obey. */
	for (ssize_t i = 0; i < size - (size > 0 && !info.pr_psargs[size - 1]); i++)
		if (info.pr_psargs[i] < ' ' || info.pr_psargs[i] > '~')
			info.pr_psargs[i] = info.pr_psargs[i] ? '?' : ' ';
	put_note(out, NT_PRPSINFO, &info, sizeof(info));
}

static void put_files(const struct process *process, struct wire_writer *out)
{
	scoped_writer note = {0};
	uint64_t count = 0;

	vector_for_each(area, &process->areas)
		count += area->file != NULL;
	wire_put_u64(&note, count);
	wire_put_u64(&note, PAGE_BYTES);
	vector_for_each(area, &process->areas) {
		if (!area->file)
			continue;
		wire_put_u64(&note, area->start);
		wire_put_u64(&note, area->end);
		wire_put_u64(&note, area->offset / PAGE_BYTES);
	}
	vector_for_each(area, &process->areas)
		if (area->file)
			wire_put_raw(&note, area->file, strlen(area->file) + 1);
	put_note(out, NT_FILE, note.data, note.size);
	out->failed |= note.failed;
}

void notes_write(const struct process *process, const struct threads *threads,
		 struct wire_writer *out)
{
	static const uint32_t sets[] = {CORE_REGISTER_SETS};

	vector_for_each(thread, threads) {
		put_status(process, thread, out);
		if (thread == threads->items) {
			put_command(process, out);
			put_note(out, NT_SIGINFO, &process->crash.signal, sizeof(siginfo_t));
			put_note(out, NT_AUXV, process->auxv.words, process->auxv.size);
			put_files(process, out);
		}
		for (size_t i = 1; i < REGISTER_SET_COUNT; i++)
			if (thread->sets[i].left > 0)
				put_note(out, sets[i], thread->sets[i].next, thread->sets[i].left);
	}
}
