/* Builds the view: the fixed entries that lead from the root to each of its parts. */
#include "vfs/view.h"

#include <string.h>

#include "vfs/lower/lookup.h"

/* The kernel's own directories, which hold nothing but what is listed here. */
static const struct {
	const char *path;
	enum mount_kind kind;
	enum directory_kind holds;
} kernel_roots[] = {
	{"/proc", MOUNT_PROC, DIRECTORY_PROC},
	{"/sys", MOUNT_SYS, DIRECTORY_PLAIN},
	{"/dev", MOUNT_DEV, DIRECTORY_PLAIN},
	{"/dev/pts", MOUNT_DEV, DIRECTORY_TERMINALS},
};

/* Those with no link are the host's own, and describe the machine but none of its processes. */
static const struct {
	const char *path;
	const char *link;
} kernel_files[] = {
	{"/dev/fd", "/proc/self/fd"},
	{"/dev/full", NULL},
	{"/dev/null", NULL},
	{"/dev/ptmx", NULL},
	{"/dev/pts/ptmx", NULL},
	{"/dev/random", NULL},
	{"/dev/stderr", "/proc/self/fd/2"},
	{"/dev/stdin", "/proc/self/fd/0"},
	{"/dev/stdout", "/proc/self/fd/1"},
	{"/dev/tty", NULL},
	{"/dev/urandom", NULL},
	{"/dev/zero", NULL},
	{"/proc/cpuinfo", NULL},
	{"/proc/filesystems", NULL},
	{"/proc/loadavg", NULL},
	{"/proc/meminfo", NULL},
	{"/proc/mounts", "self/mounts"},
	{"/proc/stat", NULL},
	{"/proc/sys/fs/file-max", NULL},
	{"/proc/sys/fs/nr_open", NULL},
	{"/proc/sys/fs/pipe-max-size", NULL},
	{"/proc/sys/kernel/cap_last_cap", NULL},
	{"/proc/sys/kernel/hostname", NULL},
	{"/proc/sys/kernel/ngroups_max", NULL},
	{"/proc/sys/kernel/osrelease", NULL},
	{"/proc/sys/kernel/ostype", NULL},
	{"/proc/sys/kernel/pid_max", NULL},
	{"/proc/sys/kernel/random/uuid", NULL},
	{"/proc/sys/kernel/threads-max", NULL},
	{"/proc/sys/vm/max_map_count", NULL},
	{"/proc/sys/vm/mmap_min_addr", NULL},
	{"/proc/sys/vm/overcommit_memory", NULL},
	{"/proc/tty/drivers", NULL},
	{"/proc/uptime", NULL},
	{"/proc/version", NULL},
	{"/proc/vmstat", NULL},
	{"/sys/devices/system/cpu", NULL},
	{"/sys/kernel/mm/transparent_hugepage", NULL},
};

int vfs_each_kernel_path(int (*visit)(void *self, const char *path, bool device), void *self)
{
	int err = visit(self, "/proc", false);

	if (err == 0)
		err = visit(self, "/dev/pts", true);
	for (size_t i = 0; i < ARRAY_LENGTH(kernel_files) && err == 0; i++) {
		const char *path = kernel_files[i].path;

		if (!kernel_files[i].link && strncmp(path, "/proc/", 6) != 0)
			err = visit(self, path, strncmp(path, "/dev/", 5) == 0);
	}
	return err;
}

static struct mount *new_mount(struct vfs *vfs, struct mount model)
{
	struct mount *mount = malloc(sizeof(*mount));

	if (mount) {
		*mount = model;
		mount->next = vfs->mounts;
		vfs->mounts = mount;
	}
	return mount;
}

static struct node *new_view_node(struct vfs *vfs, const struct mount *mount, mode_t mode,
				  const char *link)
{
	struct node *node = mount ? node_create_own(vfs, SOURCE_SYNTHETIC, mode, link) : NULL;

	if (!node)
		return NULL;
	node->from_view = true;
	node->mount = mount;
	if (link || (mode & S_ISVTX) || mount_is_kernel(mount))
		node->state.attr.uid = node->state.attr.gid = 0;
	if (node->directory)
		node->state.attr.links = 1; /* not counted */
	return node;
}

static int place_view_node(struct vfs *vfs, struct entry *entry, const struct mount *mount,
			   mode_t mode, const char *link)
{
	struct node *node = new_view_node(vfs, mount, mode, link);

	if (!node)
		return -ENOMEM;
	node->device = entry->parent->device;
	node->origin = entry;
	node->home = entry;
	entry->node = node;
	entry->fixed = true;
	return 0;
}

/* A directory on the way to a part is the host's if that is shown there, and else an empty one. */
static int make_way(struct vfs *vfs, struct entry *entry)
{
	int err = entry->node ? 0 : lookup_refresh(vfs, entry);

	if (err < 0)
		return err;
	/* What an earlier guest left in a home must not keep the sandbox from starting. */
	if (entry->node && !entry->node->directory &&
	    (entry->part || !entry->parent->mount->is_home))
		return -ENOTDIR;
	if (entry->node && entry->node->directory) {
		entry->fixed = true;
		return 0;
	}
	err = place_view_node(vfs, entry, entry->parent->mount, S_IFDIR | 0755, NULL);
	/* Below the home or /tmp, it is as if the user had made it. */
	if (err == 0 && !(entry->parent->state.attr.mode & S_ISVTX)) {
		entry->node->state.attr.uid = entry->parent->state.attr.uid;
		entry->node->state.attr.gid = entry->parent->state.attr.gid;
	}
	return err;
}

static int entry_for(struct vfs *vfs, const char *path, struct entry **out)
{
	struct node *directory = vfs->root;
	char name[NAME_MAX + 1];

	for (;;) {
		size_t length = strcspn(++path, "/");

		if (length == 0 || length > NAME_MAX)
			return -EINVAL;
		*(char *)mempcpy(name, path, length) = '\0';
		*out = directory_find_or_add(vfs, directory, name);
		if (!*out)
			return -ENOMEM;
		path += length;
		if (!*path)
			return 0;

		int err = make_way(vfs, *out);

		if (err < 0)
			return err;
		directory = (*out)->node;
	}
}

/* The host is not asked until a guest looks. */
static int show_host(struct vfs *vfs, struct entry *entry, struct mount model)
{
	model.from_host = true;
	entry->part = new_mount(vfs, model);
	entry->node = NULL;
	entry->expires = 0;
	entry->fixed = true;
	return entry->part ? 0 : -ENOMEM;
}

static enum mount_kind mount_kind_of(const struct view_part *part)
{
	if (part->kind == VIEW_TARGET || part->kind == VIEW_REPOSITORY)
		return MOUNT_TARGET;
	return part->kind == VIEW_SYSTEM ? MOUNT_SYSTEM : MOUNT_PLAIN;
}

static int show_source(struct vfs *vfs, struct node *node, const char *source)
{
	struct host_fd directory;
	struct statx status;
	int err = host_fd_open(source, O_PATH | O_DIRECTORY | O_NOFOLLOW, &directory);

	if (err < 0)
		return err;
	node->directory->kind = DIRECTORY_HOST;
	node->directory->host = directory.raw;
	vfs->open_directories++;
	err = stat_descriptor(directory, &status);
	if (err == 0)
		node->device = file_id_of(&status).device;
	return err;
}

static int place_own_directory(struct vfs *vfs, struct entry *entry, const struct view_part *part)
{
	const struct mount model = {.read_only = part->read_only,
				    .is_home = part->kind == VIEW_HOME};

	entry->part = NULL;

	int err = place_view_node(vfs, entry, new_mount(vfs, model), S_IFDIR | part->mode, NULL);

	return err == 0 && model.is_home ? show_source(vfs, entry->node, part->source) : err;
}

/* Then the directories above it lead into the home's source, and not to the host's at that path. */
static bool lies_in_home(const struct entry *entry)
{
	for (; entry; entry = entry->parent->origin) {
		if (entry->parent->mount->is_home)
			return true;
	}
	return false;
}

static int pin_real_parent(const char *path, struct mount *mount)
{
	scoped_free char *parent = strndup(path, (size_t)(strrchr(path, '/') - path));
	int err = parent ? host_fd_open(parent, O_PATH | O_DIRECTORY, &mount->real_parent.fd)
			 : -ENOMEM;

	mount->in_home = err == 0;
	return err;
}

static int place_file(struct vfs *vfs, struct entry *entry, const struct view_part *part)
{
	scoped_fd content = HOST_FD_NONE;
	int err = host_fd_sealed(entry->name, 0, part->text, view_file_size(part), &content);

	if (err == 0)
		err = show_host(vfs, entry, (struct mount){.is_file = true, .content = content});
	if (err == 0)
		host_fd_move(&content);
	return err;
}

/*
 * Like a home, an image is not what the host has at that path: deeper parts need their real
 * parents, and no directory may move from it into the project, where a review would take it for the
 * host's. It holds nothing of the host's, so all of it may be read.
 */
static int place_image_part(struct vfs *vfs, struct entry *entry)
{
	scoped_fd root = HOST_FD_NONE;
	int err = host_fd_open(vfs->image, O_PATH | O_DIRECTORY | O_NOFOLLOW, &root);

	if (err == 0)
		err = show_host(vfs, entry,
				(struct mount){.is_home = true,
					       .is_image = true,
					       .in_home = true,
					       .real_parent = {root}});
	if (err == 0)
		host_fd_move(&root);
	return err;
}

static int place_part(struct vfs *vfs, struct entry *entry, const struct view_part *part)
{
	struct mount model = {.kind = mount_kind_of(part), .read_only = part->read_only};
	const struct mount *around = entry->part ? entry->part : entry->parent->mount;
	bool already_shown = entry->part ||
			     (entry->parent->directory->kind == DIRECTORY_HOST && !around->is_home);

	if (mount_is_kernel(around) && strcmp(part->path, "/dev/shm") != 0)
		return -EPERM;
	if (part->kind == VIEW_LINK)
		return already_shown
			       ? 0
			       : place_view_node(vfs, entry, around, S_IFLNK | 0777, part->link);
	if (part->kind == VIEW_EMPTY || part->kind == VIEW_HOME)
		return place_own_directory(vfs, entry, part);
	if (part->kind == VIEW_FILE)
		return place_file(vfs, entry, part);
	if (part->kind == VIEW_SYSTEM && vfs->image)
		return place_image_part(vfs, entry);
	entry->exempt = part->kind == VIEW_SHOWN;
	/* What lies in the project stays in it, so that its changes are kept and reviewed. */
	if (part->kind != VIEW_TARGET && around->kind == MOUNT_TARGET && already_shown)
		return 0;

	int err = lies_in_home(entry) ? pin_real_parent(part->path, &model) : 0;

	return err < 0 ? err : show_host(vfs, entry, model);
}

static int show_host_root(struct vfs *vfs, const struct view_part *part)
{
	struct node *root = vfs->root;
	struct statx status;

	if (part->kind == VIEW_EMPTY || part->kind == VIEW_LINK || part->kind == VIEW_HOME ||
	    part->kind == VIEW_FILE)
		return -EINVAL;
	if (root->mount->kind == MOUNT_TARGET)
		return 0;

	int err = stat_descriptor((struct host_fd){root->directory->host}, &status);

	if (err < 0)
		return err;
	root->state.attr.mode = status.stx_mode;
	root->state.attr.uid = status.stx_uid;
	root->state.attr.gid = status.stx_gid;
	root->directory->kind = DIRECTORY_HOST;
	root->mount = new_mount(vfs, (struct mount){.kind = mount_kind_of(part),
						    .read_only = part->read_only,
						    .from_host = true});
	return root->mount ? 0 : -ENOMEM;
}

static int add_part(struct vfs *vfs, const struct view_part *part)
{
	struct entry *entry;

	if (part->path[0] != '/')
		return -EINVAL;
	if (part->kind == VIEW_TARGET)
		vfs->target = part->path;
	if (part->kind == VIEW_HOME)
		vfs->home = part;
	if (strcmp(part->path, "/") == 0)
		return show_host_root(vfs, part);

	int err = entry_for(vfs, part->path, &entry);

	return err < 0 ? err : place_part(vfs, entry, part);
}

static int add_kernel_root(struct vfs *vfs, size_t index)
{
	struct entry *entry;
	int err = entry_for(vfs, kernel_roots[index].path, &entry);

	if (err == 0)
		err = place_view_node(
			vfs, entry,
			new_mount(vfs, (struct mount){.kind = kernel_roots[index].kind}),
			S_IFDIR | 0555, NULL);
	if (err < 0)
		return err;
	entry->node->directory->kind = kernel_roots[index].holds;
	entry->node->device = makedev(0, FIRST_SYNTHETIC_MINOR + 1 + index);
	return 0;
}

static int add_kernel_file(struct vfs *vfs, size_t index)
{
	const char *link = kernel_files[index].link;
	struct entry *entry;
	int err = entry_for(vfs, kernel_files[index].path, &entry);

	if (err < 0)
		return err;
	if (link)
		return place_view_node(vfs, entry, entry->parent->mount, S_IFLNK | 0777, link);
	return show_host(vfs, entry, *entry->parent->mount);
}

static int add_kernel_parts(struct vfs *vfs)
{
	int err = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(kernel_roots) && err == 0; i++)
		err = add_kernel_root(vfs, i);
	for (size_t i = 0; i < ARRAY_LENGTH(kernel_files) && err == 0; i++)
		err = add_kernel_file(vfs, i);
	if (err < 0)
		return err;
	return add_part(vfs,
			&(struct view_part){.kind = VIEW_EMPTY, .path = "/dev/shm", .mode = 01777});
}

static int create_root(struct vfs *vfs)
{
	struct statx status;
	struct host_fd host;
	int err = stat_descriptor(vfs->scratch.data, &status);

	if (err < 0)
		return err;
	vfs->root = new_view_node(vfs, new_mount(vfs, (struct mount){0}), S_IFDIR | 0755, NULL);
	if (!vfs->root)
		return -ENOMEM;
	vfs->root->id = ROOT_ID;
	vfs->root->state.attr.uid = vfs->root->state.attr.gid = 0;
	vfs->root->device = file_id_of(&status).device;
	err = host_fd_open("/", O_PATH | O_DIRECTORY, &host);
	if (err < 0)
		return err;
	vfs->root->directory->host = host.raw;
	vfs->open_directories++;
	return 0;
}

/* A path is longer than those that it lies under. Among equals, the given order stands. */
static int compare_parts(const void *left_slot, const void *right_slot)
{
	const struct view_part *left = *(const struct view_part *const *)left_slot;
	const struct view_part *right = *(const struct view_part *const *)right_slot;
	size_t left_length = strlen(left->path);
	size_t right_length = strlen(right->path);

	if (left_length != right_length)
		return left_length < right_length ? -1 : 1;
	return (left > right) - (left < right);
}

int view_build(struct vfs *vfs, const struct view *view, const char **failed_path)
{
	scoped_free const struct view_part **order =
		calloc(view->count + 1, sizeof(const struct view_part *));
	int err = order ? create_root(vfs) : -ENOMEM;

	*failed_path = "/";
	vfs->deny_rules = view->deny_rules;
	vfs->image = view->image;
	if (err == 0)
		err = add_kernel_parts(vfs);
	if (err < 0)
		return err;
	for (size_t i = 0; i < view->count; i++)
		order[i] = &view->parts[i];
	qsort(order, view->count, sizeof(const struct view_part *), compare_parts);
	for (size_t i = 0; i < view->count && err == 0; i++) {
		*failed_path = order[i]->path;
		err = add_part(vfs, order[i]);
	}
	return err;
}

static const char *rest_below(const char *path, const char *directory)
{
	const size_t length = strlen(directory);

	return strncmp(path, directory, length) == 0 && path[length] == '/' ? path + length : NULL;
}

const char *view_rest_in_home(const struct vfs *vfs, const char *host_path)
{
	return vfs->home ? rest_below(host_path, vfs->home->source) : NULL;
}

const char *view_path_in_image(const struct vfs *vfs, const char *host_path)
{
	return vfs->image ? rest_below(host_path, vfs->image) : NULL;
}
