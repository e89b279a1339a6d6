# make install PREFIX=DIR DESTDIR=STAGE LIBDIR=DIR; docs/install.md describes the targets.
PREFIX ?= /usr/local

CLI_PARTS     := $(CLI) $(addprefix $(BUILD)/share/weft.,1 bash zsh fish)
LIBRARY_PARTS := $(filter $(BUILD)/lib/%,$(PRODUCTS))
PRODUCTS      += $(CLI_PARTS)

$(BUILD)/share/%: packaging/%.in $(CLI) packaging/describe packaging/help-to-man.awk
	$(call announce,gen )
	$(Q)packaging/describe $(CLI) $* >$@

# Paths travel in the environment, where they need no quoting.
PACKAGING_GOALS := install install-cli uninstall deb
.PHONY: $(PACKAGING_GOALS)
$(PACKAGING_GOALS): export PREFIX := $(PREFIX)
$(PACKAGING_GOALS): export BUILD := $(BUILD)
$(PACKAGING_GOALS): export VERSION := $(VERSION)
$(PACKAGING_GOALS): export SOVERSION := $(SONAME:libweft.so.%=%)
$(PACKAGING_GOALS): export RUNTIME_PACKAGES := $(RUNTIME_PACKAGES)
$(PACKAGING_GOALS): export DEBUG_PACKAGES := $(DEBUG_PACKAGES)

install: $(CLI_PARTS) $(LIBRARY_PARTS)
	@packaging/install add cli shared devel

install-cli: $(CLI_PARTS)
	@packaging/install add cli

uninstall:
	@packaging/install remove cli shared devel

deb: $(CLI_PARTS) $(LIBRARY_PARTS)
	@packaging/deb
