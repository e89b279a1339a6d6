# Checks against real services, which are too large to install for every CI run. They need
# prometheus, promtool, redis-benchmark, an rclone built with Go 1.22 or newer, and an etcd built
# with Go 1.21 or older on the PATH.
.PHONY: test-services
test-services: all
	@BUILD=$(abspath $(BUILD)) tests/run $(wildcard tests/services/*.sh)
