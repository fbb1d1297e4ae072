#include "vfs/view.h"

#include "vfs/dev/dev.h"
#include "vfs/lower/lookup.h"
#include "vfs/proc/proc.h"

/* The kernel's own directories, which hold nothing but the view's parts and what `ops` makes up. */
static const struct {
	const char *path;
	enum mount_kind kind;
	const struct directory_ops *ops;
} kernel_roots[] = {
	{"/proc", MOUNT_PROC, &proc_directory_ops},
	{"/sys", MOUNT_SYS, NULL},
	{"/dev", MOUNT_DEV, NULL},
	{"/dev/pts", MOUNT_DEV, &dev_terminals_ops},
};

static struct mount *new_mount(struct mount model)
{
	struct mount *mount = malloc(sizeof(*mount));

	if (mount) {
		*mount = model;
		mount->next = vfs.mounts;
		vfs.mounts = mount;
	}
	return mount;
}

static struct node *new_view_node(const struct mount *mount, mode_t mode, const char *link)
{
	struct node *node = mount ? node_create_own(SOURCE_SYNTHETIC, mode, link) : NULL;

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

static int place_view_node(struct entry *entry, const struct mount *mount, mode_t mode,
			   const char *link)
{
	struct node *node = new_view_node(mount, mode, link);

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
static int make_way(struct entry *entry)
{
	int err = entry->node ? 0 : lookup_refresh(entry);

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
	err = place_view_node(entry, entry->parent->mount,
			      S_IFDIR | (entry->parent->mount->kind == MOUNT_PROC ? 0555 : 0755),
			      NULL);
	/* Below the home or /tmp, it is as if the user had made it. */
	if (err == 0 && !(entry->parent->state.attr.mode & S_ISVTX)) {
		entry->node->state.attr.uid = entry->parent->state.attr.uid;
		entry->node->state.attr.gid = entry->parent->state.attr.gid;
	}
	return err;
}

static int entry_for(const char *path, struct entry **out)
{
	struct node *directory = vfs.root;
	char name[NAME_MAX + 1];

	for (;;) {
		size_t length = strcspn(++path, "/");

		if (length == 0 || length > NAME_MAX)
			return -EINVAL;
		*(char *)mempcpy(name, path, length) = '\0';
		*out = directory_find_or_add(directory, name);
		if (!*out)
			return -ENOMEM;
		path += length;
		if (!*path)
			return 0;

		int err = make_way(*out);

		if (err < 0)
			return err;
		directory = (*out)->node;
	}
}

/* The host is not asked until a guest looks. */
static int show_host(struct entry *entry, struct mount model)
{
	model.from_host = true;
	entry->part = new_mount(model);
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

static int show_source(struct node *node, const char *source)
{
	struct host_fd directory;
	struct statx status;
	int err = host_fd_open(source, O_PATH | O_DIRECTORY | O_NOFOLLOW, &directory);

	if (err < 0)
		return err;
	node->directory->shows_host = true;
	node->directory->host = directory.raw;
	vfs.open_directories++;
	err = stat_descriptor(directory, &status);
	if (err == 0)
		node->device = file_id_of(&status).device;
	return err;
}

static int place_own_directory(struct entry *entry, const struct view_part *part)
{
	const bool is_shm = strcmp(part->path, "/dev/shm") == 0;
	const struct mount model = {.id = is_shm ? ARRAY_LENGTH(kernel_roots) + 1 : 0,
				    .read_only = part->read_only,
				    .is_removable = part->is_removable,
				    .is_shared_memory = is_shm,
				    .is_home = part->kind == VIEW_HOME};

	entry->part = NULL;

	int err = place_view_node(entry, new_mount(model), S_IFDIR | part->mode, NULL);

	if (err == 0 && part->group)
		entry->node->state.attr.gid = part->group;
	return err == 0 && model.is_home ? show_source(entry->node, part->source) : err;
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

static int place_file(struct entry *entry, const struct view_part *part)
{
	const mode_t usual_mode = part->is_decoy ? 0600 : 0644;
	scoped_fd content = HOST_FD_NONE;
	int err = host_fd_sealed(entry->name, 0, part->text, view_file_size(part), &content);

	if (err == 0)
		err = show_host(entry, (struct mount){.is_file = true,
						      .is_decoy = part->is_decoy,
						      .content = content,
						      .file_mode = part->mode ?: usual_mode,
						      .file_group = part->group});
	if (err == 0)
		host_fd_move(&content);
	return err;
}

/*
 * Like a home, an image is not what the host has at that path: deeper parts need their real
 * parents, and no directory may move from it into the project, where a review would take it for the
 * host's. It holds nothing of the host's, so all of it may be read.
 */
static int place_image_part(struct entry *entry)
{
	scoped_fd root = HOST_FD_NONE;
	int err = host_fd_open(vfs.view.image, O_PATH | O_DIRECTORY | O_NOFOLLOW, &root);

	if (err == 0)
		err = show_host(entry, (struct mount){.is_home = true,
						      .is_image = true,
						      .in_home = true,
						      .real_parent = {root}});
	if (err == 0)
		host_fd_move(&root);
	return err;
}

static int place_kernel_part(struct entry *entry, const struct view_part *part)
{
	const struct mount *around = entry_mount(entry);

	if (part->kind == VIEW_KERNEL_FILE)
		return show_host(entry, *around);
	if (part->kind == VIEW_KERNEL_LINK)
		return place_view_node(entry, around, S_IFLNK | 0777, part->link);
	if (part->kind == VIEW_KERNEL_EMPTY)
		return make_way(entry);

	const struct proc_address address = {PROC_OF_VIEW, 0, (int)(part - vfs.view.parts)};
	const int err = place_view_node(entry, around, S_IFREG | 0444, NULL);

	return err < 0 ? err : proc_set_address(entry->node, address);
}

static int place_part(struct entry *entry, const struct view_part *part)
{
	struct mount model = {.kind = mount_kind_of(part), .read_only = part->read_only};
	const struct mount *around = entry_mount(entry);
	bool already_shown =
		entry->part || (entry->parent->directory->shows_host && !around->is_home);

	if (part->kind >= VIEW_KERNEL_FILE)
		return place_kernel_part(entry, part);
	if (mount_is_kernel(around) && strcmp(part->path, "/dev/shm") != 0)
		return -EPERM;
	if (part->kind == VIEW_LINK)
		return already_shown ? 0
				     : place_view_node(entry, around, S_IFLNK | 0777, part->link);
	if (part->kind == VIEW_EMPTY || part->kind == VIEW_HOME)
		return place_own_directory(entry, part);
	entry->exempt = part->kind == VIEW_SHOWN || part->is_decoy;
	if (part->kind == VIEW_FILE)
		return place_file(entry, part);
	if (part->kind == VIEW_SYSTEM && vfs.view.image)
		return place_image_part(entry);
	/* What lies in the project stays in it, so that its changes are kept and reviewed. */
	if (part->kind != VIEW_TARGET && around->kind == MOUNT_TARGET && already_shown)
		return 0;

	int err = lies_in_home(entry) ? pin_real_parent(part->path, &model) : 0;

	return err < 0 ? err : show_host(entry, model);
}

static int show_host_root(const struct view_part *part)
{
	struct node *root = vfs.root;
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
	root->directory->shows_host = true;
	root->mount = new_mount((struct mount){
		.kind = mount_kind_of(part), .read_only = part->read_only, .from_host = true});
	return root->mount ? 0 : -ENOMEM;
}

int view_add_part(const struct view_part *part)
{
	struct entry *entry;

	if (part->path[0] != '/')
		return -EINVAL;
	if (part->kind == VIEW_TARGET)
		vfs.target = part->path;
	if (part->kind == VIEW_HOME)
		vfs.home = part;
	if (strcmp(part->path, "/") == 0)
		return show_host_root(part);

	int err = entry_for(part->path, &entry);

	return err < 0 ? err : place_part(entry, part);
}

static int add_kernel_root(size_t index)
{
	struct entry *entry;
	int err = entry_for(kernel_roots[index].path, &entry);

	if (err == 0)
		err = place_view_node(entry,
				      new_mount((struct mount){kernel_roots[index].kind,
							       .id = (uint8_t)(index + 1)}),
				      S_IFDIR | 0555, NULL);
	if (err < 0)
		return err;
	entry->node->directory->ops = kernel_roots[index].ops;
	entry->node->device = makedev(0, FIRST_SYNTHETIC_MINOR + 1 + index);
	return 0;
}

static int create_root(void)
{
	struct statx status;
	struct host_fd host;
	int err = stat_descriptor(vfs.scratch.data, &status);

	if (err < 0)
		return err;
	vfs.root = new_view_node(new_mount((struct mount){0}), S_IFDIR | 0755, NULL);
	if (!vfs.root)
		return -ENOMEM;
	vfs.root->id = ROOT_ID;
	vfs.root->state.attr.uid = vfs.root->state.attr.gid = 0;
	vfs.root->device = file_id_of(&status).device;
	err = host_fd_open("/", O_PATH | O_DIRECTORY, &host);
	if (err < 0)
		return err;
	vfs.root->directory->host = host.raw;
	vfs.open_directories++;
	return 0;
}

int view_build(const char **failed_path)
{
	int err = create_root();

	*failed_path = "/";
	for (size_t i = 0; i < ARRAY_LENGTH(kernel_roots) && err == 0; i++)
		err = add_kernel_root(i);
	for (size_t i = 0; i < vfs.view.count && err == 0; i++) {
		*failed_path = vfs.view.parts[i].path;
		err = view_add_part(&vfs.view.parts[i]);
	}
	return err;
}
