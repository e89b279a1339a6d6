# shellcheck shell=bash
# Sets the array $libraries to what a program needs after libweft.a.
# shellcheck disable=SC2016,SC2034 # make expands it, for the scripts that source this file
read -ra libraries < <(make -s --eval 'static-libs: ; @echo $(RUNTIME_LIBS)' static-libs)
