# protobuf-c's code for each formats/NAME.proto, included as "formats/NAME.pb-c.h".
PROTO_SOURCES := $(patsubst %.proto,$(BUILD)/gen/%.pb-c.c,$(wildcard formats/*.proto))
GENERATED     += $(PROTO_SOURCES:.c=.h)

$(BUILD)/gen/%.pb-c.c $(BUILD)/gen/%.pb-c.h: %.proto
	$(call announce,gen )
	$(Q)protoc-c --c_out=$(BUILD)/gen $<

$(BUILD)/obj/formats/%.pb-c.o: $(BUILD)/gen/formats/%.pb-c.c
	$(call announce,cc  )
	$(Q)$(COMPILE) -c -o $@ $<

# An archive, so that libweft takes only the members it calls and never links GLib.
FORMATS_OBJECTS := $(call objects,$(call sources,formats) $(PROTO_SOURCES:$(BUILD)/gen/%=%))
FORMATS_ARCHIVE := $(BUILD)/obj/formats.a

$(FORMATS_ARCHIVE): $(FORMATS_OBJECTS)
$(FORMATS_OBJECTS): $(PROTO_SOURCES:.c=.h)
$(BUILD)/obj/formats/%.o: EXTRA_CFLAGS += -fPIC -fvisibility=hidden
$(BUILD)/obj/formats/%.o: PACKAGES = $(CLI_PACKAGES)
