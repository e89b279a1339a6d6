# An archive, so that libweft takes only the members it calls and never links GLib.
FORMATS_OBJECTS := $(call objects,$(call sources,formats))
FORMATS_ARCHIVE := $(BUILD)/obj/formats.a

$(FORMATS_ARCHIVE): $(FORMATS_OBJECTS)
$(BUILD)/obj/formats/%.o: EXTRA_CFLAGS += -fPIC -fvisibility=hidden
$(BUILD)/obj/formats/%.o: PACKAGES = $(CLI_PACKAGES)
