// SPDX-License-Identifier: GPL-2.0
#include "symbols/kallsyms.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/scoped.h"

#define LINE_SIZE 4096
#define FIELDS_MAX 7
#define PREAMBLE_MAX 1000 /* lines, such as a shell's prompt or a login banner, before the first */

struct listing {
	const char *name;
	const char *kind; /* what it should be a copy of */
	/* Returns whether the line has the right form. */
	bool (*take)(struct listing *listing, char **fields, unsigned int count);
	void *into;
	size_t lines, taken;
	bool has_addresses;
};

static bool parse_hex(const char *text, uint64_t *value)
{
	unsigned int digits = 0;

	if (text[0] == '0' && g_ascii_tolower(text[1]) == 'x')
		text += 2;
	for (*value = 0; g_ascii_isxdigit(text[digits]); digits++)
		*value = *value << 4 | g_ascii_xdigit_value(text[digits]);
	return digits >= 8 && digits <= 16 && !text[digits];
}

/* ADDRESS TYPE NAME [[MODULE]] */
static bool take_symbol(struct listing *listing, char **fields, unsigned int count)
{
	char *module = count == 4 ? fields[3] : NULL;
	uint64_t addr;

	if (count < 3 || count > 4 || fields[1][1] || !parse_hex(fields[0], &addr))
		return false;
	if (module) {
		if (*module++ != '[')
			return false;
		*strchrnul(module, ']') = '\0';
	}
	listing->has_addresses |= addr != 0;
	symtab_add_kallsym(listing->into, addr, fields[1][0], fields[2], module);
	return true;
}

/* NAME SIZE USERS USED-BY STATE ADDRESS [TAINTS] */
static bool take_module(struct listing *listing, char **fields, unsigned int count)
{
	struct kernel_module module = {};

	if (count < 6 || !parse_hex(fields[5], &module.start) ||
	    !g_ascii_string_to_unsigned(fields[1], 10, 0, UINT32_MAX, &module.size, NULL))
		return false;
	g_strlcpy(module.name, fields[0], sizeof(module.name));
	listing->has_addresses |= module.start != 0;
	g_array_append_val(listing->into, module);
	return true;
}

static void take_line(struct listing *listing, char *line)
{
	char *fields[FIELDS_MAX], *rest = NULL;
	unsigned int count = 0;

	if (!listing->lines && g_str_has_prefix(line, "\xef\xbb\xbf"))
		line += 3;
	while (count < FIELDS_MAX &&
	       (fields[count] = strtok_r(count ? NULL : line, " \t\r\n", &rest)))
		count++;
	listing->taken += listing->take(listing, fields, count);
}

static int check_first_line(const struct listing *listing, const char *line, struct error *err)
{
	if (g_str_has_prefix(line, ELFMAG))
		return fail(
			err, EINVAL,
			"%s is an ELF file, not a copy of %s; give it with --guestvmlinux or --elf",
			listing->name, listing->kind);
	if (g_str_has_prefix(line, "\xff\xfe") || g_str_has_prefix(line, "\xfe\xff"))
		return fail(err, EINVAL,
			    "%s is in UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'",
			    listing->name);
	if (!strchr(line, '\n') && strchr(line, '\r') != strrchr(line, '\r'))
		return fail(err, EINVAL,
			    "%s ends its lines with CR alone; convert it with \"tr '\\r' '\\n'\"",
			    listing->name);
	return 0;
}

static int read_lines(struct listing *listing, FILE *in, struct error *err)
{
	char line[LINE_SIZE];

	for (; fgets_unlocked(line, sizeof(line), in); listing->lines++) {
		if (!listing->lines && check_first_line(listing, line, err))
			return -EINVAL;
		if (listing->lines == KALLSYMS_LINES_MAX)
			return fail(err, EFBIG, "%s has more than %d lines, which no %s has",
				    listing->name, KALLSYMS_LINES_MAX, listing->kind);
		if (!listing->taken && listing->lines == PREAMBLE_MAX)
			break;
		take_line(listing, line);
	}
	return ferror(in) ? fail_errno(err, "cannot read %s", listing->name) : 0;
}

static int listing_read(struct listing *listing, int fd, struct error *err)
{
	FILE *in = fdopen(dup(fd), "r");
	int ret;

	if (!in)
		return fail_errno(err, "cannot read %s", listing->name);
	ret = read_lines(listing, in, err);
	fclose(in);
	if (ret || !listing->lines)
		return ret;
	if (!listing->taken)
		return fail(err, EINVAL, "%s has no line like those of %s; copy that file with cat",
			    listing->name, listing->kind);
	if (!listing->has_addresses)
		return fail(
			err, EPERM,
			"every address in %s is zero; read %s as root, with kernel.kptr_restrict below 2",
			listing->name, listing->kind);
	return 0;
}

int kallsyms_load_fd(struct symtab *tab, int fd, const char *name, struct error *err)
{
	struct listing listing = { name, "/proc/kallsyms", take_symbol, tab };
	int ret = listing_read(&listing, fd, err);

	if (ret)
		return ret;
	if (!listing.lines)
		return fail(
			err, ENODATA,
			"%s is empty; copy /proc/kallsyms with cat, for scp takes its size to be 0",
			name);
	symtab_finish(tab);
	return 0;
}

int kallsyms_load(struct symtab *tab, const char *path, struct error *err)
{
	SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "cannot open %s", path) :
			kallsyms_load_fd(tab, fd, path, err);
}

/* An empty file is right for a kernel without modules. */
int kernel_modules_load_fd(GArray *modules, int fd, const char *name, struct error *err)
{
	return listing_read(&(struct listing){ name, "/proc/modules", take_module, modules }, fd,
			    err);
}

int kernel_modules_load(GArray *modules, const char *path, struct error *err)
{
	SCOPED_FD fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? fail_errno(err, "cannot open %s", path) :
			kernel_modules_load_fd(modules, fd, path, err);
}
