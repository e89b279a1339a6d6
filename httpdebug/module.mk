# libweft-debug: the HTTP endpoint. It uses only what <weft.h> offers.
DEBUG_PACKAGES       := libmicrohttpd libzstd
DEBUG_LIBS            = $(call pkg_libs,$(DEBUG_PACKAGES))
DEBUG_OBJECTS        := $(call objects,$(call sources,httpdebug))
DEBUG_SONAME         := libweft-debug.so.0
DEBUG_STATIC_LIBRARY := $(BUILD)/lib/libweft-debug.a
DEBUG_SHARED_LIBRARY := $(BUILD)/lib/libweft-debug.so
PRODUCTS             += $(DEBUG_STATIC_LIBRARY) $(DEBUG_SHARED_LIBRARY)

$(DEBUG_OBJECTS): EXTRA_CFLAGS += -fPIC -fvisibility=hidden
$(DEBUG_OBJECTS): PACKAGES = $(DEBUG_PACKAGES)

$(BUILD)/obj/libweft-debug.o: $(DEBUG_OBJECTS)
	$(link_as_one_object)

$(DEBUG_STATIC_LIBRARY): $(BUILD)/obj/libweft-debug.o
	$(call announce,ar  )
	$(Q)rm -f $@ && $(AR) rcs $@ $<

$(BUILD)/lib/$(DEBUG_SONAME): $(BUILD)/obj/libweft-debug.o $(SHARED_LIBRARY)
	$(call announce,link)
	$(Q)$(LINK) -shared -Wl,-soname,$(DEBUG_SONAME),-rpath,'$$ORIGIN',-z,now,-z,nodelete $(SHARED_LIBRARY) $(DEBUG_LIBS)

$(DEBUG_SHARED_LIBRARY): $(BUILD)/lib/$(DEBUG_SONAME)
	$(Q)ln -sf $(DEBUG_SONAME) $@

# The programs that serve it.
DEBUG_USERS := $(BUILD)/samples/kvserver $(BUILD)/tests/programs/profiled

$(DEBUG_USERS): $(BUILD)/obj/libweft-debug.o
$(DEBUG_USERS): EXTRA_LIBS += $(DEBUG_LIBS)
