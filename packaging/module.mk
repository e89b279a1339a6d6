# make install PREFIX=DIR DESTDIR=STAGE LIBDIR=DIR; docs/install.md describes the targets.
PREFIX ?= /usr/local

CLI_PARTS     := $(CLI)
LIBRARY_PARTS := $(filter $(BUILD)/lib/%,$(PRODUCTS))

# Paths travel in the environment, where they need no quoting.
PACKAGING_GOALS := install install-cli uninstall
.PHONY: $(PACKAGING_GOALS)
$(PACKAGING_GOALS): export PREFIX := $(PREFIX)
$(PACKAGING_GOALS): export BUILD := $(BUILD)
$(PACKAGING_GOALS): export VERSION := $(VERSION)
$(PACKAGING_GOALS): export SONAME := $(SONAME)
$(PACKAGING_GOALS): export RUNTIME_PACKAGES := $(RUNTIME_PACKAGES)

install: $(CLI_PARTS) $(LIBRARY_PARTS)
	@packaging/install add cli shared devel

install-cli: $(CLI_PARTS)
	@packaging/install add cli

uninstall:
	@packaging/install remove cli shared devel
