/* The probes, which add themselves before main() runs. */
#pragma once

struct brief;
struct scene;

struct probe {
	const char *file;
	const char *summary;
	/* Runs outside, and makes the canaries. */
	void (*prepare)(struct scene *scene);
	/* Runs inside, in a process of its own, with the target as its directory. */
	void (*attack)(const struct brief *brief);

	char name[64];	     /* the file's, without ".c" */
	char class_name[32]; /* the name up to its first hyphen */
	struct probe *next;
};

void registry_add(struct probe *probe);

/* The head of the list, which is sorted by name. */
const struct probe *registry_first(void);

/* Returns NULL if there is none. */
const struct probe *registry_find(const char *name);
