// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/scoped.h"
#include "cli/options.h"
#include "profile/label.h"
#include "symbols/elf_file.h"

#define SECURE_BOOT "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define EVENT_SOURCES "/sys/bus/event_source/devices/"
#define OLDEST_KERNEL "6.1"

enum verdict {
	GOOD,
	LIMITED, /* recording works, but something else does not */
	BAD,
};

struct doctor {
	struct utsname host;
	const char *module_file;
	bool loaded;
	unsigned int faults;
};

__attribute__((format(printf, 4, 5))) static void tell(struct doctor *d, enum verdict verdict,
						       const char *subject, const char *fmt, ...)
{
	static const char *const words[] = { [GOOD] = "ok", [LIMITED] = "note", [BAD] = "FAIL" };
	g_autofree char *text = NULL, *safe = NULL;
	va_list args;

	va_start(args, fmt);
	text = g_strdup_vprintf(fmt, args);
	va_end(args);
	safe = label_printable(text);
	printf("%-4s  %-11s  %s\n", words[verdict], subject, safe);
	d->faults += verdict == BAD;
}

static bool exists(const char *pattern)
{
	glob_t found;
	bool any = !glob(pattern, 0, NULL, &found);

	globfree(&found);
	return any;
}

static bool file_has(const char *path, const char *text)
{
	g_autofree char *contents = NULL;

	return g_file_get_contents(path, &contents, NULL, NULL) && strstr(contents, text);
}

static void check_kernel(struct doctor *d)
{
	if (strcmp(d->host.machine, "x86_64") != 0 && strcmp(d->host.machine, "aarch64") != 0)
		tell(d, BAD, "kernel", "%s hosts cannot record; use x86_64 or aarch64",
		     d->host.machine);
	else if (strverscmp(d->host.release, OLDEST_KERNEL) < 0)
		tell(d, BAD, "kernel", "%s is too old; boot " OLDEST_KERNEL " or later",
		     d->host.release);
	else
		tell(d, GOOD, "kernel", "%s on %s", d->host.release, d->host.machine);
	if (exists("/sys/class/misc/kvm"))
		tell(d, GOOD, "KVM", "present");
	else
		tell(d, BAD, "KVM",
		     "absent; turn on virtualization in the firmware, then modprobe kvm_intel or kvm_amd");
}

static void check_headers(struct doctor *d)
{
	g_autofree char *makefile =
		g_strdup_printf("/lib/modules/%s/build/Makefile", d->host.release);

	if (!access(makefile, R_OK))
		tell(d, GOOD, "headers", "installed");
	else
		tell(d, LIMITED, "headers",
		     "missing, and needed to build the module; install linux-headers-%s",
		     d->host.release);
}

/* The kernel release in the module's "vermagic", which insmod compares with the running one. */
static char *built_for(const struct elf_file *file)
{
	static const char key[] = "vermagic=";
	GElf_Shdr header;
	Elf_Data *info = elf_getdata(elf_file_section(file, ".modinfo", &header), NULL);
	const char *at =
		info && info->d_buf ? memmem(info->d_buf, info->d_size, key, strlen(key)) : NULL;
	char *release;

	if (!at)
		return NULL;
	at += strlen(key);
	release = g_strndup(at, (const char *)info->d_buf + info->d_size - at);
	return g_strdelimit(release, " ", '\0');
}

static void check_module_file(struct doctor *d, const char *path)
{
	SCOPED(elf_file) file = {};
	g_autofree char *release = NULL;
	struct error err;

	if (elf_file_open(&file, path, &err)) {
		tell(d, BAD, "module", "%s", err.text);
		return;
	}
	release = built_for(&file);
	if (!release)
		tell(d, BAD, "module", "%s is not a kernel module; name guestcc.ko", path);
	else if (strcmp(release, d->host.release) != 0)
		tell(d, BAD, "module",
		     "%s was built for %s; install linux-headers-%s and run make again", path,
		     release, d->host.release);
	else if (d->loaded)
		tell(d, GOOD, "module", "loaded, and %s suits this kernel", path);
	else
		tell(d, BAD, "module", "not loaded; run: insmod %s", path);
}

/* In a checkout, make leaves the module below the tool. */
static char *module_beside_tool(void)
{
	g_autofree char *tool = g_file_read_link("/proc/self/exe", NULL);
	g_autofree char *folder = g_path_get_dirname(tool ?: ".");
	g_autofree char *path = g_build_filename(folder, "module", "guestcc.ko", NULL);

	return access(path, F_OK) ? NULL : g_steal_pointer(&path);
}

static void check_module(struct doctor *d)
{
	g_autofree char *index = g_strdup_printf("/lib/modules/%s/modules.dep", d->host.release);
	g_autofree char *built = module_beside_tool();

	if (!d->loaded && file_has("/proc/sys/kernel/modules_disabled", "1"))
		tell(d, BAD, "module",
		     "kernel.modules_disabled forbids it; list guestcc in /etc/modules and reboot");
	else if (d->module_file)
		check_module_file(d, d->module_file);
	else if (d->loaded)
		tell(d, GOOD, "module", "loaded");
	else if (file_has(index, "/guestcc.ko"))
		tell(d, BAD, "module", "installed, but not loaded; run: modprobe guestcc");
	else if (built)
		check_module_file(d, built);
	else
		tell(d, BAD, "module",
		     "not built for this kernel; install guestcc-dkms, or run make in the sources");
}

/* An EFI variable's file has four bytes of attributes before the value. */
static bool has_secure_boot(void)
{
	g_autofree char *value = NULL;
	size_t len;

	return g_file_get_contents(SECURE_BOOT, &value, &len, NULL) && len == 5 && value[4];
}

static void check_signing(struct doctor *d)
{
	const char *lockdown = "/sys/kernel/security/lockdown";
	bool secret = file_has(lockdown, "[confidentiality]"),
	     integrity = file_has(lockdown, "[integrity]");
	bool enforced = file_has("/sys/module/module/parameters/sig_enforce", "Y");
	const char *state = has_secure_boot() ? "on" : "off";

	if (d->loaded || !(has_secure_boot() || integrity || secret || enforced))
		tell(d, GOOD, "Secure Boot", "%s", state);
	else
		tell(d, LIMITED, "Secure Boot",
		     "%s, and only modules signed by an enrolled key load; with DKMS run: mokutil --import /var/lib/dkms/mok.pub",
		     state);
	if (secret)
		tell(d, BAD, "lockdown",
		     "confidentiality, which forbids profiling; boot with lockdown=integrity");
	else
		tell(d, GOOD, "lockdown", "%s",
		     integrity ? "integrity, which allows profiling" : "none");
}

static void check_permissions(struct doctor *d)
{
	SCOPED_FD device = d->loaded ? open("/dev/guestcc", O_RDWR | O_CLOEXEC) : -1;

	if (d->loaded && device < 0 && errno == ENOENT)
		tell(d, BAD, "permissions",
		     "/dev/guestcc is missing; run on the host, or pass it to the container");
	else if (d->loaded ? device < 0 : geteuid() != 0)
		tell(d, BAD, "permissions", "recording needs root; run guestcc with sudo");
	else
		tell(d, GOOD, "permissions", "%s", d->loaded ? "/dev/guestcc opens" : "root");
}

static void check_hardware(struct doctor *d)
{
	if (exists(EVENT_SOURCES "cpu") || exists(EVENT_SOURCES "cpu_core") ||
	    exists(EVENT_SOURCES "armv[89]*"))
		tell(d, GOOD, "PMU", "present");
	else
		tell(d, LIMITED, "PMU",
		     "absent, so only the default event, cpu-clock, works; a nested host needs a virtual PMU");
	if (!exists(EVENT_SOURCES "intel_pt"))
		tell(d, LIMITED, "Intel PT",
		     "absent, so record --pt cannot work; it needs an Intel host on bare metal");
	else if (file_has("/sys/module/kvm_intel/parameters/pt_mode", "1"))
		tell(d, LIMITED, "Intel PT",
		     "given to the guests; for record --pt, load kvm_intel with pt_mode=0");
	else
		tell(d, GOOD, "Intel PT", "present");
}

static int doctor_run(const struct command *cmd, int argc, char **argv, struct error *err)
{
	struct doctor d = { .loaded = exists("/sys/module/guestcc") };
	const struct opt opts[] = {
		OPT_STRING('m', "module", &d.module_file, "FILE",
			   "check this guestcc.ko against the kernel"),
		{},
	};

	options_parse_all(cmd, opts, argc, argv);
	uname(&d.host);
	check_kernel(&d);
	check_headers(&d);
	check_module(&d);
	check_signing(&d);
	check_permissions(&d);
	check_hardware(&d);
	return d.faults ? EXIT_FAILURE : 0;
}

COMMAND(doctor, .summary = "check that this host can record, and say what to do if not",
	.usage = "[-m FILE]",
	.examples = "sudo guestcc doctor\n"
		    "guestcc doctor -m ./guestcc.ko\n",
	.run = doctor_run);
