#include "coredump/process.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/path.h"

enum {
	MOST_INPUT_BYTES = 256 << 20
};

/* A memfd's position is wherever its writer left it, so this reads by offset. */
static int read_input(struct host_fd file, struct wire_reader *out)
{
	struct wire_writer bytes = {0};
	char block[64 << 10];
	ssize_t got;

	while ((got = pread(file.raw, block, sizeof(block), (off_t)bytes.size)) > 0 &&
	       bytes.size < MOST_INPUT_BYTES && !bytes.failed)
		wire_put_raw(&bytes, block, (size_t)got);

	const int err = got < 0 ? last_error() : got > 0 ? -ENOMEM : 0;

	wire_put_u8(&bytes, 0);
	*out = (struct wire_reader){.next = bytes.data, .left = bytes.size - 1};
	return bytes.failed ? -ENOMEM : err;
}

/* The line is "START-END PERMISSIONS OFFSET DEVICE INODE NAME". */
static struct area parse_area(char *line)
{
	struct area area = {.start = strtoull(line, &line, 16)};

	area.end = strtoull(line + 1, &line, 16);
	area.flags = (line[1] == 'r' ? PF_R : 0) | (line[2] == 'w' ? PF_W : 0) |
		     (line[3] == 'x' ? PF_X : 0);
	area.is_shared = line[4] == 's';
	area.offset = strtoull(line + strlen(" rwxp"), &line, 16);

	const unsigned major = (unsigned)strtoul(line, &line, 16);

	area.device = makedev(major, strtoul(line + 1, &line, 16));
	area.inode = strtoull(line, &line, 10);
	area.name = line + strspn(line, " ");
	return area;
}

static void parse_field(struct area *area, const char *line)
{
	if (text_starts(line, "Rss:") || text_starts(line, "Swap:"))
		area->used += strtoull(strchr(line, ':') + 1, NULL, 10) << 10;
	else if (text_starts(line, "VmFlags:"))
		area->is_excluded = strstr(line, " dd") || strstr(line, " io");
}

static int read_areas(struct process *process)
{
	struct wire_reader text;
	const int err = read_input(crash_fd(CRASH_MAPPINGS_FD), &text);
	char *rest = (char *)text.next;

	for (char *line; err == 0 && (line = strsep(&rest, "\n")) && *line;) {
		if (!isupper((unsigned char)*line))
			vector_push(&process->areas, parse_area(line));
		else if (process->areas.count > 0)
			parse_field(&process->areas.items[process->areas.count - 1], line);
	}
	if (err < 0 || process->areas.failed)
		return err ?: -ENOMEM;
	return process->areas.count > 0 ? 0 : -ESRCH;
}

static bool is_hosts_file(const char *name, const char *state)
{
	return name[0] == '/' && !path_within(name, state) && !text_starts(name, "/dev/") &&
	       !strstr(name, " (deleted)");
}

static void find_files(struct process *process, struct wire_reader *terms)
{
	const char *state = wire_get_string(terms);

	vector_for_each(area, &process->areas)
		area->file = is_hosts_file(area->name, state) ? area->name : NULL;
	while (terms->left > 0 && !terms->failed) {
		const struct area *mapped = process_area_at(process, wire_get_u64(terms));
		const char *copy = wire_get_string(terms);

		vector_for_each(area, &process->areas)
			if (mapped && area->inode == mapped->inode &&
			    area->device == mapped->device)
				area->file = copy;
	}
}

/* The kernel's own describes the loader. */
static void read_auxiliary_vector(struct process *process)
{
	if (!process_read(process, process->crash.plan + offsetof(struct loader_plan, auxv),
			  &process->auxv, sizeof(process->auxv)) ||
	    process->auxv.size > sizeof(process->auxv.words))
		process->auxv.size = 0;
}

int process_load(struct process *process)
{
	struct wire_reader terms;
	const int err = read_input((struct host_fd){CORE_TERMS_FD}, &terms)
				?: read_input(crash_fd(CRASH_THREADS_FD), &process->threads)
				?: read_areas(process);
	const void *crash = err == 0 ? wire_get_raw(&terms, sizeof(process->crash)) : NULL;

	if (!crash)
		return err ?: -EBADMSG;
	memcpy(&process->crash, crash, sizeof(process->crash));
	process->name = wire_get_string(&terms);
	process->room = wire_get_u64(&terms);
	find_files(process, &terms);
	read_auxiliary_vector(process);
	return terms.failed ? -EBADMSG : 0;
}

static int compare_to_area(const void *key, const void *item)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct area *area = item;

	return (address >= area->end) - (address < area->start);
}

const struct area *process_area_at(const struct process *process, uint64_t address)
{
	return bsearch(&address, process->areas.items, process->areas.count, sizeof(struct area),
		       compare_to_area);
}

uint64_t process_auxiliary(const struct process *process, uint64_t type)
{
	for (size_t i = 0; (i + 2) * sizeof(uint64_t) <= process->auxv.size; i += 2)
		if (process->auxv.words[i] == type)
			return process->auxv.words[i + 1];
	return 0;
}

/* /proc/PID/mem would also give what the process itself may not read. */
bool area_is_dumpable(const struct area *area)
{
	return (area->flags & PF_R) && !area->is_excluded;
}

bool process_read(const struct process *process, uint64_t address, void *to, size_t size)
{
	const struct area *area = process_area_at(process, address);

	return area && area_is_dumpable(area) && size <= area->end - address &&
	       pread(crash_fd(CRASH_MEMORY_FD).raw, to, size, (off_t)address) == (ssize_t)size;
}
