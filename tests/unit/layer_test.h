/* What the tests of stored layers share. Each gets an empty project, and a sandbox for it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/directory.h"
#include "base/path.h"
#include "layer/edit.h"
#include "layer/layer.h"
#include "layer/save.h"

#define LAYER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_site, tear_down_site)

struct site {
	char *path;
	char *project;
	char *sandbox_path;
	struct host_fd sandbox;
	struct layer *layer; /* empty, and ready to be edited and saved */
};

static inline int set_up_site(void **state)
{
	struct site *site = must_have(calloc(1, sizeof(*site)));
	scoped_free char *parent = must_have(realpath("/dev/shm", NULL));
	static const char *const directories[] = {"project", "state", "state/sandboxes",
						  "state/sandboxes/s", "state/sandboxes/s/data"};

	site->path = must_have(mkdtemp(path_join(parent, "cordon-layer-XXXXXX")));
	for (size_t i = 0; i < ARRAY_LENGTH(directories); i++) {
		scoped_free char *path = path_join(site->path, directories[i]);

		assert_int_equal(mkdir(path, 0700), 0);
	}
	site->project = path_join(site->path, "project");
	site->sandbox_path = path_join(site->path, "state/sandboxes/s");
	assert_int_equal(host_fd_open(site->sandbox_path, O_RDONLY, &site->sandbox), 0);
	site->layer = layer_create();
	site->layer->target = text_copy(site->project);
	*state = site;
	return scratch_open_directory(site->sandbox, &site->layer->scratch);
}

static inline int tear_down_site(void **state)
{
	scoped_free struct site *site = *state;
	const int err = directory_remove((struct host_fd){AT_FDCWD}, site->path);

	layer_close(&site->layer);
	host_fd_close(&site->sandbox);
	free(site->sandbox_path);
	free(site->project);
	free(site->path);
	return err;
}

static inline void write_file(struct host_fd directory, const char *name, const void *bytes,
			      size_t size)
{
	scoped_fd file = HOST_FD_NONE;

	assert_int_equal(host_fd_open_at(directory, name, O_WRONLY | O_CREAT | O_TRUNC, &file), 0);
	assert_int_equal(host_fd_write_all(file, bytes, size), 0);
}

static inline size_t read_file(struct host_fd directory, const char *name, char **out)
{
	scoped_fd file = HOST_FD_NONE;

	assert_int_equal(host_fd_open_at(directory, name, O_RDONLY, &file), 0);

	const ssize_t size = host_fd_read_all(file, 1 << 20, out);

	assert_true(size >= 0);
	return (size_t)size;
}

/* The entry at a path in the project. */
static inline struct layer_entry *project_entry(struct site *site, const char *label)
{
	scoped_free char *path = path_join(site->project, label);

	return layer_add_path(site->layer, path);
}

/* A regular file of the layer's, with no name yet. */
static inline struct layer_node *new_file(struct site *site, const char *text)
{
	struct layer_node *node = layer_add_node(site->layer, S_IFREG | 0600, NULL);
	scoped_fd source = HOST_FD_NONE;

	assert_int_equal(host_fd_sealed("text", 0, text, strlen(text), &source), 0);
	assert_int_equal(layer_add_content(site->layer, node, source, strlen(text),
					   (struct timespec){1000, 1}),
			 0);
	return node;
}

static inline void save_and_reopen(struct site *site)
{
	assert_int_equal(layer_save(site->layer, site->sandbox), 0);
	layer_close(&site->layer);
	assert_int_equal(layer_open(site->sandbox, &site->layer), 0);
}
