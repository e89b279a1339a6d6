CLI_PACKAGES := glib-2.0 gio-2.0 jansson libzstd zlib libprotobuf-c libdw
CLI_LIBS      = $(call pkg_libs,$(CLI_PACKAGES)) -lm
CLI_MAIN     := $(wildcard analyzer/cli/main.c)
CLI          := $(BUILD)/bin/weft

ANALYZER_OBJECTS := $(call objects,$(filter-out $(CLI_MAIN),$(call sources,analyzer)))
ANALYZER_ARCHIVE := $(BUILD)/obj/analyzer.a

$(ANALYZER_ARCHIVE): $(ANALYZER_OBJECTS)
$(ANALYZER_OBJECTS): | $(GENERATED)
$(BUILD)/obj/analyzer/%.o: PACKAGES = $(CLI_PACKAGES)
# Sums of times from a crafted trace can overflow. They may come out wrong, but not undefined.
$(BUILD)/obj/analyzer/%.o: EXTRA_CFLAGS += -fwrapv

$(CLI): $(call objects,$(CLI_MAIN)) $(ANALYZER_ARCHIVE) $(TRACER_ARCHIVE) $(FORMATS_ARCHIVE)
	$(call announce,link)
	$(Q)$(LINK) $(CLI_LIBS)

PRODUCTS += $(if $(CLI_MAIN),$(CLI))
