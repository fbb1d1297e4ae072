/*
 * Tests and fuzzers create one VFS after another, where the supervisor just exits. Each module's
 * state is private, so a file here includes the module's source and adds a function that clears it.
 */
#pragma once

/* Frees all, also after vfs_create() has failed. */
void vfs_destroy(void);

void inotify_reset(void);
void locks_reset(void);
void lost_links_reset(void);
void durability_reset(void);
void file_pool_reset(void);
void orphans_reset(void);
void quota_reset(void);
void stand_ins_reset(void);
void identities_reset(void);
void host_tags_reset(void);
void host_reset(void);
void cache_reset(void);
