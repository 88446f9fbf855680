# SPDX-License-Identifier: GPL-2.0
#
#   make install    the tool with its manual, completion and systemd unit, and guestcc.ko if it
#                   has been built; PREFIX= and DESTDIR= work as usual
#   make uninstall
#   make deb        the Debian packages guestcc and guestcc-dkms, in build/

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define GUESTCC_VERSION "\(.*\)"/\1/p' user/cli/version.h)
DEST := $(DESTDIR)$(PREFIX)
UNITDIR ?= $(PREFIX)/lib/systemd/system
DKMS_TREE := $(DESTDIR)/usr/src/guestcc-$(VERSION)
MANPAGES := $(subst guestcc-guestcc,guestcc, \
	$(patsubst Documentation/commands/%.md,$(O)/man/guestcc-%.1,$(wildcard Documentation/commands/*.md)))
BUILT_MODULE := $(O)/module/guestcc.ko
MODULE_RELEASE = $(firstword $(shell /sbin/modinfo -F vermagic $(BUILT_MODULE)))

.PHONY: man install install-tool install-module install-dkms uninstall deb

man: $(MANPAGES)

MANPAGE = $(Q)mkdir -p $(@D) && packaging/manpage $< $(VERSION) >$@
$(O)/man/guestcc.1: Documentation/commands/guestcc.md packaging/manpage
	$(MANPAGE)
$(O)/man/guestcc-%.1: Documentation/commands/%.md packaging/manpage
	$(MANPAGE)

install: install-tool $(if $(wildcard $(BUILT_MODULE)),install-module)

install-tool: $(TOOL) $(MANPAGES)
	install -D $(TOOL) "$(DEST)/bin/guestcc"
	install -D -m 644 -t "$(DEST)/share/man/man1" $(MANPAGES)
	install -D -m 644 -t "$(DEST)/share/doc/guestcc" $(wildcard README.md Documentation/*.md)
	install -D -m 644 packaging/completion.bash "$(DEST)/share/bash-completion/completions/guestcc"
	sed 's|@PREFIX@|$(PREFIX)|' packaging/guestcc.service | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/guestcc.service"

install-module:
	install -D -m 644 -t "$(DESTDIR)/lib/modules/$(MODULE_RELEASE)/extra" $(BUILT_MODULE)
	$(if $(DESTDIR),,depmod $(MODULE_RELEASE))

install-dkms:
	mkdir -p "$(DKMS_TREE)"
	cp -r --no-preserve=mode Kbuild kmod include "$(DKMS_TREE)"
	sed 's/@VERSION@/$(VERSION)/' packaging/dkms.conf >"$(DKMS_TREE)/dkms.conf"

uninstall:
	rm -rf "$(DEST)/share/doc/guestcc"
	rm -f "$(DEST)/bin/guestcc" "$(DEST)/share/bash-completion/completions/guestcc" \
		$(foreach page,$(notdir $(MANPAGES)),"$(DEST)/share/man/man1/$(page)") \
		"$(DESTDIR)$(UNITDIR)/guestcc.service" "$(DESTDIR)"/lib/modules/*/extra/guestcc.ko

deb: $(TOOL) $(MANPAGES)
	$(Q)+packaging/build-debs $(VERSION) $(O)
