/* The file has the ELF header, the program headers, the notes, the libraries' paths and memory. */
#include "coredump/elf_file.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "coredump/libraries.h"
#include "coredump/notes.h"
#include "coredump/segments.h"

enum {
	BLOCK_BYTES = 256 << 10,
	SPARE_PAGES = 2, /* for the first headers, and for padding */
};

static int write_at(uint64_t offset, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t written = pwrite(CORE_OUTPUT_FD, (const char *)data + done,
					       size - done, (off_t)(offset + done));

		if (written < 0)
			return last_error();
		done += (size_t)written;
	}
	return 0;
}

static void put_file_header(struct wire_writer *out, size_t segment_count)
{
	const Elf64_Ehdr header = {
		.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			    EV_CURRENT},
		.e_type = ET_CORE,
		.e_machine = NATIVE_ELF_MACHINE,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(Elf64_Ehdr),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = (uint16_t)segment_count,
	};

	wire_put_raw(out, &header, sizeof(header));
}

static void put_segment_header(struct wire_writer *out, uint32_t type, struct segment segment)
{
	const Elf64_Phdr header = {
		.p_type = type,
		.p_flags = segment.flags,
		.p_offset = segment.offset,
		.p_vaddr = segment.start,
		.p_filesz = segment.stored,
		.p_memsz = type == PT_LOAD ? segment.stored + segment.zeros : 0,
		.p_align = type == PT_LOAD ? (size_t)PAGE_BYTES : sizeof(uint32_t),
	};

	wire_put_raw(out, &header, sizeof(header));
}

/* Gives each segment its offset, and the file its size. */
static int write_head(const struct wire_writer *notes, const struct wire_writer *paths,
		      struct segments *segments)
{
	const size_t count = 1 + segments->count + (paths->size > 0);
	const uint64_t notes_at = sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Phdr);
	const uint64_t paths_at = roundup(notes_at + notes->size, PAGE_BYTES);
	uint64_t end = paths_at + paths->size;
	scoped_writer head = {0};

	put_file_header(&head, count);
	put_segment_header(&head, PT_NOTE,
			   (struct segment){.stored = notes->size, .offset = notes_at});
	vector_for_each(segment, segments) {
		segment->offset = end;
		end += segment->stored;
		put_segment_header(&head, PT_LOAD, *segment);
	}
	if (paths->size > 0)
		put_segment_header(
			&head, PT_LOAD,
			(struct segment){LIBRARY_PATHS_ADDRESS, paths->size, 0, paths_at, PF_R});
	wire_put_raw(&head, notes->data, notes->size);
	if (head.failed || notes->failed || paths->failed)
		return -ENOMEM;

	int err = write_at(0, head.data, head.size);

	if (err == 0)
		err = write_at(paths_at, paths->data, paths->size);
	return err < 0 ? err : (int)checked(ftruncate(CORE_OUTPUT_FD, (off_t)end));
}

static bool is_zero(const char *bytes, size_t size)
{
	return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

/* A page that cannot be read, as past the end of a mapped file, stays a hole. */
static int write_segment(const struct segment *segment)
{
	static char block[BLOCK_BYTES];
	int err = 0;

	for (uint64_t done = 0; done < segment->stored && err == 0;) {
		const ssize_t got = pread(crash_fd(CRASH_MEMORY_FD).raw, block,
					  MIN(sizeof(block), segment->stored - done),
					  (off_t)(segment->start + done));

		if (got == 0)
			return -ESRCH;
		if (got > 0 && !is_zero(block, (size_t)got))
			err = write_at(segment->offset + done, block, (size_t)got);
		done += got > 0 ? (uint64_t)got : (uint64_t)PAGE_BYTES;
	}
	return err;
}

static int overwrite(const struct segments *segments, uint64_t address, const void *data,
		     size_t size)
{
	vector_for_each(segment, segments) {
		const uint64_t within = address - segment->start;

		if (within < segment->stored && segment->stored - within >= size)
			return write_at(segment->offset + within, data, size);
	}
	return 0;
}

static int write_memory(const struct segments *segments, const struct libraries *libraries,
			const struct threads *threads)
{
	int err = 0;

	for (size_t i = 0; i < segments->count && err == 0; i++)
		err = write_segment(&segments->items[i]);
	vector_for_each(change, &libraries->changes)
		err = err
			      ?: overwrite(segments, change->address, &change->value,
					   sizeof(change->value));
	vector_for_each(each, &threads->interruptions)
		err = err
			      ?: overwrite(segments, each->address, &each->context,
					   sizeof(each->context));
	return err;
}

int elf_file_write(const struct process *process)
{
	static struct threads threads;
	static struct libraries libraries;
	static struct segments segments;
	scoped_writer notes = {0};
	int err = threads_load(process, &threads);

	if (err < 0)
		return err;
	notes_write(process, &threads, &notes);
	libraries_find(process, &libraries);

	const uint64_t fixed =
		notes.size + libraries.paths.size + SPARE_PAGES * (uint64_t)PAGE_BYTES;

	if (fixed > process->room)
		return -ENOSPC;
	err = segments_choose(process, &threads, process->room - fixed, &segments);
	if (err == 0)
		err = write_head(&notes, &libraries.paths, &segments);
	if (err == 0)
		err = write_memory(&segments, &libraries, &threads);
	return err == 0 && segments.lacks_some ? CORE_LACKS_MEMORY : err;
}
