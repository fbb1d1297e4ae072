#include "selftest/common/registry.h"

#include <stdio.h>
#include <string.h>

static struct probe *probes;

void registry_add(struct probe *probe)
{
	const char *name = basename(probe->file);
	struct probe **link = &probes;

	snprintf(probe->name, sizeof(probe->name), "%.*s", (int)strcspn(name, "."), name);
	snprintf(probe->class_name, sizeof(probe->class_name), "%.*s", (int)strcspn(name, "-."),
		 name);
	while (*link && strcmp((*link)->name, probe->name) < 0)
		link = &(*link)->next;
	probe->next = *link;
	*link = probe;
}

const struct probe *registry_first(void)
{
	return probes;
}

const struct probe *registry_find(const char *name)
{
	const struct probe *probe = probes;

	while (probe && strcmp(probe->name, name) != 0)
		probe = probe->next;
	return probe;
}
