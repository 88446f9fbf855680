// SPDX-License-Identifier: GPL-2.0
#include "collect/find.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static char *read_proc(pid_t pid, const char *file, size_t *len)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, file);
	char *text = NULL;

	return g_file_get_contents(path, &text, len, NULL) ? text : NULL;
}

static long status_field(pid_t pid, const char *field)
{
	g_autofree char *status = read_proc(pid, "status", NULL);
	const char *line = status ? strstr(status, field) : NULL;

	return line ? strtol(line + strlen(field), NULL, 10) : 0;
}

/* QEMU takes "NAME" or "guest=NAME", then other settings after a comma; two commas stand for one. */
static void take_name(struct vmm *vmm, const char *value)
{
	const char *setting = strstr(value, ",guest=");
	size_t len = 0;

	if (setting || g_str_has_prefix(value, "guest="))
		value = strchr(setting ?: value, '=') + 1;
	for (; *value && len < sizeof(vmm->name) - 1; value++) {
		if (*value == ',' && *++value != ',')
			break;
		vmm->name[len++] = *value;
	}
	if (len)
		vmm->name[len] = 0;
}

static void read_names(struct vmm *vmm)
{
	size_t len = 0;
	g_autofree char *args = read_proc(vmm->pid, "cmdline", &len);

	if (!len)
		return;
	g_strlcpy(vmm->program, basename(args), sizeof(vmm->program));
	g_strlcpy(vmm->name, vmm->program, sizeof(vmm->name));
	for (const char *arg = args, *next; (next = arg + strlen(arg) + 1) < args + len; arg = next)
		if (!strcmp(arg, "-name") || !strcmp(arg, "--name") || !strcmp(arg, "--id"))
			take_name(vmm, next);
}

/* Returns how many of KVM's VM and vCPU descriptors it has, or -errno. */
static int count_kvm_files(struct vmm *vmm)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd", vmm->pid);
	g_autoptr(DIR) dir = opendir(path);
	struct dirent *entry;
	int count = 0;

	if (!dir)
		return -errno;
	while ((entry = readdir(dir))) {
		char target[64] = "";

		if (readlinkat(dirfd(dir), entry->d_name, target, sizeof(target) - 1) < 0 &&
		    errno == EACCES)
			return -EACCES;
		vmm->vcpus += g_str_has_prefix(target, "anon_inode:kvm-vcpu:");
		count += !strcmp(target, "anon_inode:kvm-vm");
	}
	return count + vmm->vcpus;
}

int vmm_describe(pid_t pid, struct vmm *vmm, struct error *err)
{
	int files;

	*vmm = (struct vmm){ .pid = status_field(pid, "\nTgid:") ?: pid };
	files = count_kvm_files(vmm);
	read_names(vmm);
	if (files == -EACCES)
		return fail(err, EACCES, "no permission to look into process %d; run as root", pid);
	if (files < 0)
		return fail(err, ESRCH, "there is no process %d; \"guestcc list\" shows the VMs",
			    pid);
	if (!files)
		return fail(
			err, ENOTTY,
			"process %d (%s) runs no KVM guest; \"guestcc list\" shows the VMs, and QEMU needs -accel kvm",
			pid, vmm->program);
	return 0;
}

GArray *vmm_find_all(void)
{
	GArray *found = g_array_new(false, false, sizeof(struct vmm));
	g_autoptr(DIR) proc = opendir("/proc");
	struct dirent *entry;

	while (proc && (entry = readdir(proc))) {
		struct vmm vmm = { .pid = strtol(entry->d_name, NULL, 10) };

		if (vmm.pid > 0 && count_kvm_files(&vmm) > 0) {
			read_names(&vmm);
			g_array_append_val(found, vmm);
		}
	}
	return found;
}

bool pid_descends_from(pid_t pid, pid_t ancestor)
{
	for (int depth = 0; pid > 0 && pid != ancestor && depth < 1024; depth++)
		pid = status_field(pid, "\nPPid:");
	return pid == ancestor;
}
