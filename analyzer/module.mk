CLI_PACKAGES := glib-2.0 jansson libzstd zlib libprotobuf-c libdw
CLI_LIBS      = $(call pkg_libs,$(CLI_PACKAGES)) -lm
CLI_MAIN     := analyzer/cli/main.c analyzer/cli/memory.c
CLI          := $(BUILD)/bin/weft

ANALYZER_OBJECTS := $(call objects,$(filter-out $(CLI_MAIN),$(call sources,analyzer)))
ANALYZER_ARCHIVE := $(BUILD)/obj/analyzer.a

$(ANALYZER_ARCHIVE): $(ANALYZER_OBJECTS)
$(ANALYZER_OBJECTS): | $(GENERATED)
$(BUILD)/obj/analyzer/%.o: PACKAGES = $(CLI_PACKAGES)
# Sums of times from a crafted trace can overflow. They may come out wrong, but not undefined.
$(BUILD)/obj/analyzer/%.o: EXTRA_CFLAGS += -fwrapv

# The model writes fields one by one. A vector load of two of them then waits for both stores.
$(BUILD)/obj/analyzer/%.o: EXTRA_CFLAGS += -fno-tree-slp-vectorize

# gcc clears a struct of a hundred bytes with `rep stos`, which takes longer to start than memset.
# And it fetches for writing only if told that the processor can, as every x86-64 does or ignores.
if_accepted = $(shell $(CC) $(1) -E - </dev/null >/dev/null 2>&1 && echo $(1))
ANALYZER_TUNING := $(call if_accepted,-mstringop-strategy=libcall -mprfchw)
$(BUILD)/obj/analyzer/%.o $(BUILD)/obj/formats/gctrace/%.o: EXTRA_CFLAGS += $(ANALYZER_TUNING)

# libcurl is loaded on demand, so only its header is needed.
$(BUILD)/obj/analyzer/record/http.o: PACKAGES += libcurl

# A sanitizer brings an allocator of its own.
$(BUILD)/obj/analyzer/cli/memory.o: EXTRA_CFLAGS += -fno-lto
CLI_OBJECTS := $(call objects,$(filter-out $(if $(SANITIZE),%/memory.c),$(CLI_MAIN)))

$(CLI): $(CLI_OBJECTS) $(ANALYZER_ARCHIVE) $(TRACER_ARCHIVE) $(FORMATS_ARCHIVE)
	$(call announce,link)
	$(Q)$(LINK) $(CLI_LIBS)

PRODUCTS += $(CLI)

# The report page carries its own copy of d3, version 5.
D3         ?= /usr/share/nodejs/d3/dist/d3.min.js
D3_LICENCE ?= /usr/share/doc/node-d3/copyright
PAGE_ASSETS := $(BUILD)/obj/analyzer/report/html/assets.o
$(PAGE_ASSETS): $(wildcard $(addprefix analyzer/report/html/*.,html css js)) $(D3) $(D3_LICENCE)
$(PAGE_ASSETS): EXTRA_CFLAGS += -DD3='"$(D3)"' -DD3_LICENCE='"$(D3_LICENCE)"'
$(D3) $(D3_LICENCE):
	@echo "$@ is missing; run 'make deps', or set D3 and D3_LICENCE" >&2; exit 1
