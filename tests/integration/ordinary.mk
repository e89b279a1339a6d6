$(BUILD)/tests/integration/ordinary/libraries_test: EXTRA_LIBS = $(call pkg_libs,sqlite3 zlib)
