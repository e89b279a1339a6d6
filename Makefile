# The rules that every part shares. Each folder lists its own sources in a module.mk.
#
#   make BUILD=build/asan SANITIZE=address,undefined test     a variant builds in its own folder
#   make BUILD=build/lto CC=clang OPT='-O3 -flto' test

VERSION  := 0.1.0
BUILD    ?= build
OPT      ?= -O2
SANITIZE ?=

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:

# `make deps test` must install before it compiles, even under -j.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# Asked of pkg-config as each recipe runs, so that `make deps` can come first on the same line.
pkg_cflags = $$(pkg-config --cflags $(1) | sed 's/-I/-isystem /g')
pkg_libs   = $$(pkg-config --libs $(1))
sources    = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c' -o -name '*.S'))
objects    = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
INCLUDES := -D_GNU_SOURCE -DWEFT_VERSION='"$(VERSION)"' -I. -Iruntime/include -isystem $(BUILD)/gen
CODEGEN  := $(OPT) -g -gdwarf-4 $(if $(findstring clang,$(CC)),-gdwarf-aranges) -pthread \
            -fno-omit-frame-pointer -fstack-clash-protection \
            $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)

# EXTRA_CFLAGS and PACKAGES are set for each target by the module that owns it.
COMPILE = $(CC) -std=c11 $(WARNINGS) $(INCLUDES) $(CODEGEN) $(EXTRA_CFLAGS) \
          $(if $(PACKAGES),$(call pkg_cflags,$(PACKAGES))) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK    = $(CC) $(CODEGEN) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^)
Q       := $(if $(V),,@)

define announce
@mkdir -p $(@D)
@echo '  $(1) $@'
endef

$(BUILD)/obj/%.o: %.c
	$(call announce,cc  )
	$(Q)$(COMPILE) -c -o $@ $<

$(BUILD)/obj/%.o: %.S
	$(call announce,as  )
	$(Q)$(COMPILE) -c -o $@ $<

$(BUILD)/obj/%.a:
	$(call announce,ar  )
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# Modules add to these: what `make` builds, and the headers that must be generated before lint.
PRODUCTS  :=
GENERATED :=

include formats/module.mk tracer/module.mk runtime/module.mk httpdebug/module.mk analyzer/module.mk samples/module.mk \
        packaging/module.mk tests/module.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

.PHONY: all deps clean format lint
all: $(PRODUCTS)

deps:
	@scripts/install-packages scripts/packages.txt

clean:
	rm -rf $(BUILD)

C_FILES := $(shell git ls-files -co --exclude-standard '*.[ch]' 2>/dev/null)

format:
	@clang-format -i $(C_FILES)

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(GENERATED)
	$(call announce,tidy)
	$(Q)clang-tidy --quiet $< -- -std=c11 $(INCLUDES) \
	    $(call pkg_cflags,$(CLI_PACKAGES) check) 2>/dev/null && touch $@

lint: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
	@clang-format --dry-run --Werror $(C_FILES)
	scripts/lint-includes
	scripts/lint-scripts
