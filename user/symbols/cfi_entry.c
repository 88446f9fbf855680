// SPDX-License-Identifier: GPL-2.0
#include "symbols/cfi_entry.h"

#include <dwarf.h>
#include <elf.h>

#include "symbols/leb128.h"

#define CIE_MAX 256 /* compilers write about 30 bytes, and each FDE reads them again */
#define FDE_MAX (256 << 10)

struct cie {
	uint8_t encoding; /* of its FDEs' addresses */
	bool augmented;
};

const struct cfi_machine *cfi_machine_of(uint16_t elf_machine)
{
	static const struct cfi_machine x86_64 = { .word = 8, .sp = 7, .fp = 6, .aux = 3 };
	static const struct cfi_machine x86_32 = { .word = 4, .sp = 4, .fp = 5, .aux = 3 };
	static const struct cfi_machine arm64 = { 8, .sp = 31, .fp = 29, .aux = 30, true };

	if (elf_machine == EM_X86_64)
		return &x86_64;
	if (elf_machine == EM_386)
		return &x86_32;
	return elf_machine == EM_AARCH64 ? &arm64 : NULL;
}

static uint64_t read_number(struct cursor *c, uint8_t format, unsigned int word)
{
	switch (format) {
	case DW_EH_PE_absptr:
		return cursor_uint(c, word);
	case DW_EH_PE_uleb128:
	case DW_EH_PE_sleb128:
		return cursor_leb128(c, format == DW_EH_PE_sleb128);
	case DW_EH_PE_udata2:
		return cursor_le16(c);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_le16(c);
	case DW_EH_PE_udata4:
		return cursor_le32(c);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_le32(c);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_le64(c);
	}
	c->overrun = true;
	return 0;
}

uint64_t cfi_pointer(struct cursor *c, uint8_t encoding, unsigned int word, uint64_t addr)
{
	uint64_t here = addr + c->off, value = read_number(c, encoding & 0x0f, word);

	if ((encoding & 0xf0) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & 0xf0)
		c->overrun = true;
	return word == 4 ? (uint32_t)value : value;
}

/* A cursor over the entry at @offset, after its length. Lengths of 64 bits count as too long. */
static struct cursor open_entry(const struct cfi_section *section, uint64_t offset, uint32_t max)
{
	const uint8_t *bytes = excerpt_at(&section->data, offset, 4);
	uint64_t len = bytes ? cursor_le32(&(struct cursor){ bytes, 4 }) : 0;

	if (len < 4 || len > max || !excerpt_at(&section->data, offset, 4 + len))
		return (struct cursor){ .overrun = true };
	return (struct cursor){ bytes, 4 + len, 4 };
}

static bool read_augmentation(struct cfi_entry *entry, struct cie *cie, const char *letters,
			      struct cursor *c, unsigned int word)
{
	struct cursor data = { .len = cursor_uleb(c) };

	data.data = cursor_take(c, data.len);
	if (!data.data)
		return false;
	for (; *letters; letters++) {
		if (*letters == 'R')
			cie->encoding = cursor_u8(&data);
		else if (*letters == 'L')
			cursor_u8(&data);
		else if (*letters == 'P')
			read_number(&data, cursor_u8(&data) & 0x0f, word);
		else if (*letters == 'S')
			entry->is_signal = true;
		else if (*letters != 'B' && *letters != 'G') /* arm64's B key and tagged stack */
			return false;
	}
	return !data.overrun;
}

static bool read_cie(struct cfi_entry *entry, struct cie *cie, const struct cfi_section *section,
		     uint64_t offset, unsigned int word)
{
	struct cursor c = open_entry(section, offset, CIE_MAX);
	uint32_t id = cursor_le32(&c);
	uint8_t version = cursor_u8(&c);
	const char *letters = cursor_take(&c, 0);

	while (cursor_u8(&c))
		;
	if (c.overrun || id != (section->is_debug_frame ? UINT32_MAX : 0))
		return false;
	if (version >= 4)
		cursor_le16(&c); /* the sizes of an address and a segment selector */
	entry->code_factor = cursor_uleb(&c);
	entry->data_factor = cursor_sleb(&c);
	entry->return_column = version == 1 ? cursor_u8(&c) : cursor_uleb(&c);
	cie->augmented = *letters == 'z';
	if (cie->augmented ? !read_augmentation(entry, cie, letters + 1, &c, word) :
			     *letters && strcmp(letters, "S"))
		return false;
	entry->is_signal |= *letters == 'S';
	entry->common = c;
	return !c.overrun;
}

bool cfi_entry_read(struct cfi_entry *entry, const struct cfi_machine *machine,
		    const struct cfi_section *section, uint64_t offset, uint64_t *next)
{
	struct cursor c = open_entry(section, offset, FDE_MAX);
	uint32_t link = cursor_le32(&c);
	struct cie cie = {};

	*next = c.overrun ? 0 : offset + c.len;
	*entry = (struct cfi_entry){};
	if (c.overrun ||
	    !read_cie(entry, &cie, section, section->is_debug_frame ? link : offset + 4 - link,
		      machine->word))
		return false;
	entry->start = cfi_pointer(&c, cie.encoding, machine->word, section->addr + offset);
	entry->size = read_number(&c, cie.encoding & 0x0f, machine->word);
	if (cie.augmented)
		cursor_take(&c, cursor_uleb(&c));
	entry->own = c;
	return !c.overrun && entry->size && entry->size <= UINT32_MAX;
}
