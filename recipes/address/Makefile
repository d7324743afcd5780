# How well the scorers of address do on CoCoA-MT and on gettext catalogues. docs/address.md
# describes the variables.

include $(dir $(lastword $(MAKEFILE_LIST)))../common.mk

LOCALE ?= $(WORK)/debian/usr/share/locale
PACKAGES ?= apt aptitude-common bash coreutils diffutils dpkg evince-common findutils \
  gedit-common gettext gimp-data git gnome-control-center-data gnome-shell-common gnupg-l10n \
  libc-l10n libglib2.0-data libgtk-3-common login nano nautilus-data pidgin-data tar \
  thunar-data vlc-l10n wget

sources := $(HERE)/measure.py $(wildcard $(ROOT)/fsmt_tools/*/address/*.*)

.PHONY: dev test
dev: $(WORK)/cocoa.train.tsv $(WORK)/catalogues.dev.tsv
	@cat $^
test: $(WORK)/cocoa.test.tsv $(WORK)/catalogues.test.tsv
	@cat $^

$(WORK)/cocoa.%.tsv: $(sources) | $(WORK)
	$(PYTHON) $< cocoa $(DATA) $* > $@

$(WORK)/catalogues.%.tsv: $(sources) | $(WORK) $(LOCALE)
	$(PYTHON) $< catalogues $(LOCALE) $* > $@

# The packages are unpacked, not installed.
$(WORK)/debian/usr/share/locale:
	rm -rf $(WORK)/unpacking && mkdir -p $(WORK)/unpacking
	cd $(WORK)/unpacking && apt-get download $(PACKAGES)
	cd $(WORK)/unpacking && for package in *.deb; do dpkg -x $$package . && rm $$package; done
	mv -T $(WORK)/unpacking $(WORK)/debian

$(WORK):
	mkdir -p $@
