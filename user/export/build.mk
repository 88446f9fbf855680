# SPDX-License-Identifier: GPL-2.0
PKGS += zlib
GENERATED += $(O)/generated/page.html.inc $(O)/generated/page.js.inc

# A file's bytes as the initializer of a C string.
$(O)/generated/page.%.inc: user/export/page/page.%
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q){ od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo 0; } >$@
