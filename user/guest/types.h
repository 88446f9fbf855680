/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of the kernel structures that we read, by the guest's BTF. */
#ifndef GUEST_TYPES_H
#define GUEST_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BTF_BYTES_MAX (32U << 20)

/*
 * X(NAME, struct, paths). A path leads through nested structures and arrays, whose index may be
 * an enumerator; an empty one is the structure itself. Of paths parted by |, the first that exists
 * holds.
 */
#define KERNEL_FIELDS(X)                                                              \
	X(TASK_PID, "task_struct", "pid")                                             \
	X(TASK_TGID, "task_struct", "tgid")                                           \
	X(TASK_COMM, "task_struct", "comm")                                           \
	X(TASK_MM, "task_struct", "mm")                                               \
	X(TASK_EXEC_ID, "task_struct", "self_exec_id")                                \
	X(TASK_TASKS, "task_struct", "tasks")                                         \
	X(TASK_FS, "task_struct", "fs")                                               \
	X(TASK_GROUP_LEADER, "task_struct", "group_leader")                           \
	X(TASK_THREAD_PID, "task_struct", "thread_pid")                               \
	X(TASK_PARENT, "task_struct", "real_parent")                                  \
	X(TASK_STACK_AREA, "task_struct", "stack_vm_area")                            \
	X(AREA_ADDRESS, "vm_struct", "addr")                                          \
	X(AREA_PAGES, "vm_struct", "pages")                                           \
	X(PID_LEVEL, "pid", "level")                                                  \
	X(PID_NUMBERS, "pid", "numbers")                                              \
	X(UPID_SELF, "upid", "")                                                      \
	X(UPID_NR, "upid", "nr")                                                      \
	X(FS_ROOT_MNT, "fs_struct", "root.mnt")                                       \
	X(FS_ROOT_DENTRY, "fs_struct", "root.dentry")                                 \
	X(PCPU_HOT_CURRENT_TASK, "pcpu_hot", "current_task")                          \
	X(MM_PGD, "mm_struct", "pgd")                                                 \
	X(MM_USERS, "mm_struct", "mm_users")                                          \
	X(MM_EXEC_VM, "mm_struct", "exec_vm")                                         \
	X(MM_START_STACK, "mm_struct", "start_stack")                                 \
	X(MM_END_CODE, "mm_struct", "end_code")                                       \
	X(MM_LOCK_SEQ, "mm_struct", "mm_lock_seq")                                    \
	X(MM_CTX_ID, "mm_struct", "context.ctx_id")                                   \
	X(MM_VDSO, "mm_struct", "context.vdso")                                       \
	X(MM_VDSO_IMAGE, "mm_struct", "context.vdso_image")                           \
	X(MM_MMAP, "mm_struct", "mmap")                                               \
	X(MM_MAPLE_ROOT, "mm_struct", "mm_mt.ma_root")                                \
	X(MAPLE_RANGE_PIVOTS, "maple_range_64", "pivot")                              \
	X(MAPLE_RANGE_SLOTS, "maple_range_64", "slot")                                \
	X(MAPLE_ARANGE_PIVOTS, "maple_arange_64", "pivot")                            \
	X(MAPLE_ARANGE_SLOTS, "maple_arange_64", "slot")                              \
	X(VDSO_IMAGE_DATA, "vdso_image", "data")                                      \
	X(VDSO_IMAGE_SIZE, "vdso_image", "size")                                      \
	X(VMA_START, "vm_area_struct", "vm_start")                                    \
	X(VMA_END, "vm_area_struct", "vm_end")                                        \
	X(VMA_NEXT, "vm_area_struct", "vm_next")                                      \
	X(VMA_MM, "vm_area_struct", "vm_mm")                                          \
	X(VMA_FLAGS, "vm_area_struct", "vm_flags")                                    \
	X(VMA_PGOFF, "vm_area_struct", "vm_pgoff")                                    \
	X(VMA_FILE, "vm_area_struct", "vm_file")                                      \
	X(FILE_MNT, "file", "f_path.mnt")                                             \
	X(FILE_DENTRY, "file", "f_path.dentry")                                       \
	X(FILE_INODE, "file", "f_inode")                                              \
	X(MOUNT_MNT, "mount", "mnt")                                                  \
	X(MOUNT_ROOT, "mount", "mnt.mnt_root")                                        \
	X(MOUNT_PARENT, "mount", "mnt_parent")                                        \
	X(MOUNT_POINT, "mount", "mnt_mountpoint")                                     \
	X(MOUNT_CHILDREN, "mount", "mnt_mounts")                                      \
	X(MOUNT_SIBLING, "mount", "mnt_child")                                        \
	X(DENTRY_PARENT, "dentry", "d_parent")                                        \
	X(DENTRY_NAME, "dentry", "d_name.name")                                       \
	X(DENTRY_INODE, "dentry", "d_inode")                                          \
	X(DENTRY_CHILDREN, "dentry", "d_children|d_subdirs")                          \
	X(DENTRY_SIBLING, "dentry", "d_sib|d_child")                                  \
	X(INODE_NUMBER, "inode", "i_ino")                                             \
	X(INODE_GENERATION, "inode", "i_generation")                                  \
	X(INODE_SIZE, "inode", "i_size")                                              \
	X(INODE_MTIME, "inode", "i_mtime_sec|__i_mtime.tv_sec|i_mtime.tv_sec")        \
	X(INODE_MTIME_NS, "inode", "i_mtime_nsec|__i_mtime.tv_nsec|i_mtime.tv_nsec")  \
	X(INODE_SB, "inode", "i_sb")                                                  \
	X(INODE_MAPPING, "inode", "i_mapping")                                        \
	X(SB_UUID, "super_block", "s_uuid")                                           \
	X(MAPPING_HEAD, "address_space", "i_pages.xa_head")                           \
	X(XA_NODE_SHIFT, "xa_node", "shift")                                          \
	X(XA_NODE_SLOTS, "xa_node", "slots")                                          \
	X(PAGE_SELF, "page", "")                                                      \
	X(PAGE_FLAGS, "page", "flags")                                                \
	X(PAGE_MAPPING, "page", "mapping")                                            \
	X(PAGE_INDEX, "page", "index|__folio_index")                                  \
	X(MODULE_LIST, "module", "list")                                              \
	X(MODULE_STATE, "module", "state")                                            \
	X(MODULE_NAME, "module", "name")                                              \
	X(MODULE_KALLSYMS, "module", "kallsyms")                                      \
	X(MODULE_NOTES, "module", "notes_attrs")                                      \
	X(MODULE_TEXT, "module", "mem.MOD_TEXT.base|core_layout.base")                \
	X(MODULE_TEXT_SIZE, "module", "mem.MOD_TEXT.size|core_layout.text_size")      \
	X(MODULE_INIT, "module", "mem.MOD_INIT_TEXT.base|init_layout.base")           \
	X(MODULE_INIT_SIZE, "module", "mem.MOD_INIT_TEXT.size|init_layout.text_size") \
	X(MODULE_ORC_COUNT, "module", "arch.num_orcs")                                \
	X(MODULE_ORC_IPS, "module", "arch.orc_unwind_ip")                             \
	X(MODULE_ORC_ENTRIES, "module", "arch.orc_unwind")                            \
	X(MOD_SYMTAB, "mod_kallsyms", "symtab")                                       \
	X(MOD_SYMTAB_COUNT, "mod_kallsyms", "num_symtab")                             \
	X(MOD_STRTAB, "mod_kallsyms", "strtab")                                       \
	X(MOD_TYPETAB, "mod_kallsyms", "typetab")                                     \
	X(NOTES_COUNT, "module_notes_attrs", "notes")                                 \
	X(NOTES_ATTRS, "module_notes_attrs", "attrs")                                 \
	X(NOTE_SELF, "bin_attribute", "")                                             \
	X(NOTE_SIZE, "bin_attribute", "size")                                         \
	X(NOTE_DATA, "bin_attribute", "private")                                      \
	X(BPF_KSYM_START, "bpf_ksym", "start")                                        \
	X(BPF_KSYM_END, "bpf_ksym", "end")                                            \
	X(BPF_KSYM_NAME, "bpf_ksym", "name")                                          \
	X(BPF_KSYM_LIST, "bpf_ksym", "lnode")

/* X(NAME, enumerator) */
#define KERNEL_CONSTANTS(X) X(CONST_PG_UPTODATE, "PG_uptodate")

#define TYPES_ENUM(name, ...) name,
enum field {
	KERNEL_FIELDS(TYPES_ENUM) FIELD_COUNT
};
enum constant {
	KERNEL_CONSTANTS(TYPES_ENUM) CONSTANT_COUNT
};

struct kernel_types {
	struct member {
		uint32_t offset, size;
		bool found;
	} fields[FIELD_COUNT];
	int64_t constants[CONSTANT_COUNT]; /* -1 if not found */
};

/* Returns false, with nothing found, if libbpf refuses the bytes. */
bool kernel_types_parse(struct kernel_types *types, const void *btf, size_t len);

#endif
