// SPDX-License-Identifier: GPL-2.0
/* Where programs and kernels are looked for. Documentation/perf-data.md lists the places. */
#include "perfdata/image.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/scoped.h"
#include "perfdata/sideband.h"

/* A recording may name anything: links stay within @root, and only plain files are opened. */
static int open_in(const char *root, const char *path)
{
	struct open_how how = { O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	SCOPED_FD dir = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	SCOPED_FD found = dir < 0 ? -1 : syscall(SYS_openat2, dir, path, &how, sizeof(how));
	g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", found);
	struct stat st;

	if (found < 0 || fstat(found, &st) || !S_ISREG(st.st_mode))
		return -1;
	return open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool open_elf(struct elf_file *file, const char *root, const char *path)
{
	SCOPED_FD fd = root ? open_in(root, path) : -1;
	g_autofree char *name = fd < 0 ? NULL : g_build_filename(root, path, NULL);
	struct error ignored;

	return fd >= 0 && !elf_file_open_fd(file, fd, name, &ignored);
}

/* perf before 5.10 pads a short id with zeros, so only the bytes are compared. */
static bool is_build(const struct elf_file *file, const struct build_id *id)
{
	return !id->len || !memcmp(file->build_id.bytes, id->bytes, BUILD_ID_MAX);
}

static bool adopt(struct perf_image *image, const struct build_id *id)
{
	if (is_build(&image->own, id)) {
		image->elf = &image->own;
		return true;
	}
	if (!image->rejected)
		image->rejected = g_strdup(image->own.name);
	elf_file_release(&image->own);
	return false;
}

static bool try_elf(struct perf_image *image, const struct build_id *id, const char *root,
		    const char *path)
{
	return open_elf(&image->own, root, path) && adopt(image, id);
}

static char *hex(const struct build_id *id)
{
	GString *text = g_string_new(NULL);

	for (unsigned int i = 0; i < id->len; i++)
		g_string_append_printf(text, "%02x", id->bytes[i]);
	return g_string_free(text, false);
}

static char *by_id(const struct build_id *id, const char *suffix)
{
	g_autofree char *digits = hex(id);

	return g_strdup_printf(".build-id/%.2s/%s%s", digits, digits + 2, suffix);
}

char *perf_cache_path(const struct build_id *id)
{
	return by_id(id, "/elf");
}

static char *cache_dir(const struct perf_images *images)
{
	const char *symfs = images->names->options->symfs;

	if (symfs)
		return g_build_filename(symfs, PERF_CACHE_NAME, NULL);
	return g_strdup(g_getenv("PERF_BUILDID_DIR")) ?:
		       g_build_filename(g_get_home_dir(), PERF_CACHE_NAME, NULL);
}

static bool try_by_id(struct perf_images *images, const struct build_id *id,
		      struct perf_image *image)
{
	static const char *const kinds[] = { "/elf", "/vdso", "" };
	g_autofree char *cache = cache_dir(images);

	if (!id->len)
		return false;
	image->elf = names_find_elf(images->names, id);
	for (size_t i = 0; !image->elf && i < G_N_ELEMENTS(kinds); i++) {
		g_autofree char *path = by_id(id, kinds[i]);

		try_elf(image, id, cache, path);
	}
	return image->elf;
}

static bool try_given_by_name(struct perf_images *images, const struct perf_dso *dso,
			      struct perf_image *image)
{
	for (unsigned int i = 0; !dso->build_id.len && i < images->names->elf_count; i++)
		if (!strcmp(basename(images->names->elfs[i].file.name), basename(dso->path)))
			image->elf = &images->names->elfs[i].file;
	return image->elf;
}

static bool try_own_vdso(const struct perf_dso *dso, struct perf_image *image)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	g_autoptr(GBytes) bytes = NULL;
	struct error ignored;

	if (!vdso || strcmp(dso->path, "[vdso]"))
		return false;
	bytes = g_bytes_new(vdso, vdso->e_shoff + vdso->e_shnum * vdso->e_shentsize);
	return !elf_file_open_bytes(&image->own, bytes, "this kernel's vDSO", &ignored) &&
	       adopt(image, &dso->build_id);
}

/* The folder in --guestmount with the VMM's pid, else --guestmount itself, or NULL. */
static char *guest_root(const struct perf_images *images, int32_t pid)
{
	const char *mount = images->names->options->guestmount;
	g_autofree char *own = mount ? g_strdup_printf("%s/%d", mount, pid) : NULL;

	return own && g_file_test(own, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&own) :
							     g_strdup(mount);
}

static const char *guest_dir(const struct perf_images *images, int32_t pid)
{
	return g_hash_table_lookup(images->guest_dirs, GINT_TO_POINTER(pid));
}

static bool try_guest_files(struct perf_images *images, const struct perf_dso *dso,
			    struct perf_image *image)
{
	g_autofree char *mounted = guest_root(images, dso->machine->pid);
	g_autofree char *copied = images->dir ? g_strdup_printf("%s/" SIDEBAND_MOUNT "/%d",
								images->dir, dso->machine->pid) :
						NULL;

	image->is_guests_own = try_elf(image, &dso->build_id, mounted, dso->path) ||
			       try_elf(image, &dso->build_id, copied, dso->path);
	if (!image->is_guests_own && dso->build_id.len) {
		g_autofree char *relative = perf_cache_path(&dso->build_id);
		g_autofree char *injected = g_build_filename(PERF_CACHE_NAME, relative, NULL);

		try_elf(image, &dso->build_id, images->dir, injected);
	}
	return image->elf;
}

void perf_search_program(struct perf_images *images, const struct perf_dso *dso,
			 struct perf_image *image)
{
	bool is_guest = dso->machine->pid != PERF_HOST;

	if (try_by_id(images, &dso->build_id, image) || try_given_by_name(images, dso, image))
		return;
	if (is_guest && (try_guest_files(images, dso, image) || !dso->build_id.len))
		return;
	if (!try_own_vdso(dso, image) && dso->path[0] == '/')
		try_elf(image, &dso->build_id, images->names->options->symfs ?: "/", dso->path);
}

void perf_search_debug_symbols(const struct perf_images *images, struct perf_image *image)
{
	const struct build_id *id = &image->elf->build_id;
	g_autofree char *cache = NULL, *cached = NULL, *relative = NULL, *installed = NULL;
	SCOPED(elf_file) debug = {};

	if (!id->len)
		return;
	cache = cache_dir(images);
	cached = by_id(id, "/debug");
	relative = by_id(id, ".debug");
	installed = g_build_filename("/usr/lib/debug", relative, NULL);
	if ((open_elf(&debug, cache, cached) ||
	     open_elf(&debug, images->names->options->symfs ?: "/", installed)) &&
	    is_build(&debug, id))
		elf_file_add_symbols(&debug, &image->symtab);
}

/* A folder like /proc. Whatever the image still lacks is taken from it. */
static void try_proc(struct perf_image *image, const char *root, const char *folder)
{
	g_autofree char *kallsyms = g_build_filename(folder, "kallsyms", NULL);
	g_autofree char *kcore = g_build_filename(folder, "kcore", NULL);
	g_autofree char *modules = g_build_filename(folder, "modules", NULL);
	SCOPED_FD symbols_fd = root && !image->has_symtab ? open_in(root, kallsyms) : -1;
	SCOPED_FD modules_fd = symbols_fd >= 0 ? open_in(root, modules) : -1;
	struct error ignored;

	if (symbols_fd >= 0)
		image->has_symtab =
			!kallsyms_load_fd(&image->symtab, symbols_fd, kallsyms, &ignored);
	if (symbols_fd >= 0 && !image->has_symtab)
		symtab_release(&image->symtab);
	if (modules_fd >= 0 && !image->modules) {
		image->modules = g_array_new(false, false, sizeof(struct kernel_module));
		kernel_modules_load_fd(image->modules, modules_fd, modules, &ignored);
	}
	if (!image->kcore.elf)
		open_elf(&image->kcore, root, kcore);
}

/* "perf buildid-cache --kcore" keeps a folder for each time that it was run: take the last. */
static void try_cached_kernel(struct perf_images *images, const struct build_id *id,
			      struct perf_image *image)
{
	g_autofree char *cache = cache_dir(images), *digits = hex(id), *latest = NULL;
	g_autofree char *kcores = g_build_filename(cache, "[kernel.kcore]", digits, NULL);
	g_autofree char *symbols = g_build_filename("[kernel.kallsyms]", digits, NULL);
	g_autoptr(GDir) dir = g_dir_open(kcores, 0, NULL);

	for (const char *name; dir && (name = g_dir_read_name(dir));) {
		if (g_strcmp0(name, latest) > 0) {
			g_free(latest);
			latest = g_strdup(name);
		}
	}
	if (latest)
		try_proc(image, kcores, latest);
	try_proc(image, cache, symbols);
}

static bool is_running_kernel(const struct build_id *id)
{
	g_autofree char *notes = NULL;
	size_t len;

	return id->len && g_file_get_contents("/sys/kernel/notes", &notes, &len, NULL) &&
	       memmem(notes, len, id->bytes, id->len);
}

/* Returns whether the guest is to use --guestkallsyms. */
static bool search_given_kernel(struct perf_images *images, const struct build_id *id,
				struct perf_image *image)
{
	const struct names *names = images->names;
	g_autofree char *beside = NULL;

	if (names->vmlinux && is_build(&names->vmlinux->file, id)) {
		image->elf = &names->vmlinux->file;
		image->elf_bias = names->vmlinux->placed ? names->vmlinux->bias : 0;
	} else if (names->vmlinux) {
		image->rejected = g_strdup(names->vmlinux->file.name);
	}
	if (names->modules && !image->modules)
		image->modules = g_array_ref(names->modules);
	if (!names->options->kallsyms || image->has_symtab)
		return false;
	beside = g_path_get_dirname(names->options->kallsyms);
	if (!image->kcore.elf)
		open_elf(&image->kcore, beside, "kcore");
	return true;
}

static bool search_guest_kernel(struct perf_images *images, int32_t pid, const struct build_id *id,
				struct perf_image *image)
{
	g_autofree char *injected = g_strdup_printf("kcore_dir__%d", pid);
	g_autofree char *mounted = guest_root(images, pid);

	try_proc(image, images->dir, injected);
	try_proc(image, guest_dir(images, pid), "kcore_dir");
	if (search_given_kernel(images, id, image))
		return true;
	try_proc(image, mounted, "proc");
	return false;
}

/* How far the recorded kernel lay from the one that @tab describes. */
static void find_bias(const struct perf_machine *machine, const struct symtab *tab, uint64_t *bias)
{
	uint64_t addr;

	if (machine->anchor && symtab_address_of(tab, machine->anchor, &addr))
		*bias = machine->anchor_addr - addr;
}

void perf_search_kernel(struct perf_images *images, const struct perf_machine *machine,
			struct perf_image *image)
{
	const struct perf_machine *any_guest = perf_machines_find_guest(images->machines, 0);
	bool is_guest = machine->pid != PERF_HOST, is_given = false;
	const struct perf_machine *mapped =
		is_guest && !machine->anchor && any_guest ? any_guest : machine;
	const struct build_id *id = &mapped->kernel.build_id;

	if (is_guest)
		is_given = search_guest_kernel(images, machine->pid, id, image);
	else
		try_proc(image, images->dir, "kcore_dir");
	if (id->len && !is_given)
		try_cached_kernel(images, id, image);
	if (!is_guest && !image->has_symtab && is_running_kernel(id))
		try_proc(image, "/", "proc");
	if (!image->elf)
		try_by_id(images, id, image);
	find_bias(mapped, is_given ? &images->names->kallsyms : &image->symtab,
		  &image->symtab_bias);
	if (image->elf)
		find_bias(mapped, elf_file_symtab(image->elf), &image->elf_bias);
	if (image->symtab_bias) /* it is from another boot */
		elf_file_release(&image->kcore);
}
